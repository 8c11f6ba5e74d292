#include "formats/keras/hdf5_module/reader.h"

#include <hdf5.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace inferry::keras {
namespace {

constexpr size_t kLongestPath = 2048;
constexpr uint64_t kDeflateRatio = 1032;  // The most that the format can reach.

[[noreturn]] void damaged() { throw std::runtime_error("the HDF5 file is cut short or damaged"); }

[[noreturn]] void refuse(const std::string& path, const char* feature) {
  throw std::runtime_error("'" + path + "' uses " + feature + ", which a model may not");
}

template <class T>
T checked(T result) {
  if (result < 0) damaged();
  return result;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

struct Link {
  std::string path;
  H5L_type_t type;
};

class Reader {
 public:
  Reader(std::string_view file, Hdf5Sink& sink) : file_(file), unclaimed_(file.size()), sink_(sink) {}

  void read(hid_t file) {
    std::vector<Link> links;
    const auto collect = [](hid_t, const char* path, const H5L_info_t* info, void* found) noexcept -> herr_t {
      if (std::strlen(path) > kLongestPath) return -1;
      static_cast<std::vector<Link>*>(found)->push_back({path, info->type});
      return 0;
    };
    checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &links));
    for (const Link& link : links) {
      if (link.type != H5L_TYPE_HARD) refuse(link.path, "an external or symbolic link");
    }
    read_attributes(Handle(H5Gopen2(file, "/", H5P_DEFAULT)), "");
    for (const Link& link : links) {
      const Handle object(H5Oopen(file, link.path.c_str(), H5P_DEFAULT));
      if (H5Iget_type(object) == H5I_GROUP) read_attributes(object, link.path);
      if (H5Iget_type(object) == H5I_DATASET) read_dataset(object, link.path);
    }
  }

 private:
  // All that is read must fit in the file together, whatever its headers say and however often they point to it.
  void claim(uint64_t count, uint64_t size = 1) {
    if (size != 0 && count > unclaimed_ / size) damaged();
    unclaimed_ -= count * size;
  }

  void read_attributes(hid_t group, const std::string& path) {
    std::vector<std::string> names;
    const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* found) noexcept -> herr_t {
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
      return 0;
    };
    checked(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names));
    for (const std::string& name : names) {
      const Handle attribute(H5Aopen(group, name.c_str(), H5P_DEFAULT));
      const Handle type(H5Aget_type(attribute));
      if (H5Tget_class(type) == H5T_STRING) sink_.attribute(path, name, read_texts(attribute, type));
    }
  }

  std::vector<std::string> read_texts(hid_t attribute, hid_t type) {
    const uint64_t count = checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
    const size_t size = std::max<size_t>(H5Tget_size(type), 1);
    claim(count, size);
    std::vector<std::string> texts;
    if (count == 0) return texts;
    if (checked(H5Tis_variable_str(type)) > 0) {
      std::vector<char*> pointers(count);
      checked(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
      for (char* pointer : pointers) {
        texts.emplace_back(pointer == nullptr ? "" : pointer);
        H5free_memory(pointer);
      }
      for (const std::string& text : texts) claim(text.size());
      return texts;
    }
    std::string all(count * size, '\0');
    checked(H5Aread(attribute, type, all.data()));
    for (size_t at = 0; at < all.size(); at += size) texts.emplace_back(&all[at], strnlen(&all[at], size));
    return texts;
  }

  // How many times larger than its bytes in the file the dataset can be.
  static uint64_t check_storage(hid_t dataset, const std::string& path) {
    const Handle properties(H5Dget_create_plist(dataset));
    if (checked(H5Pget_layout(properties)) == H5D_VIRTUAL) refuse(path, "a virtual dataset");
    if (checked(H5Pget_external_count(properties)) > 0) refuse(path, "external storage");
    uint64_t ratio = 1;
    for (int index = checked(H5Pget_nfilters(properties)); index-- > 0;) {
      const H5Z_filter_t filter = H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      if (filter == H5Z_FILTER_DEFLATE && ratio == 1) {
        ratio = kDeflateRatio;
      } else if (filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
        refuse(path, "a filter other than gzip, shuffle and fletcher32");
      }
    }
    return ratio;
  }

  void read_dataset(hid_t dataset, const std::string& path) {
    // This comes first: even asking for the size of a virtual dataset opens other files.
    const uint64_t ratio = check_storage(dataset, path);
    const Handle type(H5Dget_type(dataset));
    const H5T_class_t kind = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    if ((kind != H5T_FLOAT && kind != H5T_INTEGER) || size == 0 || size > sizeof(double)) return;
    if (H5Tget_precision(type) != 8 * size || H5Tget_offset(type) != 0) damaged();

    const Handle space(H5Dget_space(dataset));
    if (H5Sget_simple_extent_type(space) == H5S_NULL) return;
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
    uint64_t bytes = size;
    for (int axis = 0; axis < rank; ++axis) {
      if (sizes[axis] > INT32_MAX || __builtin_mul_overflow(bytes, sizes[axis], &bytes)) damaged();
    }
    claim(bytes / ratio);
    if (H5Dget_storage_size(dataset) < bytes / ratio) damaged();
    const uint64_t count = bytes / size;
    if (!sink_.wants(path, static_cast<int64_t>(count))) return;
    const bool wide = size == sizeof(double);
    buffer_.resize(count * (wide ? sizeof(double) : sizeof(float)));
    if (count > 0)
      checked(
          H5Dread(dataset, wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer_.data()));
    release_storage(dataset, bytes);
    sink_.dataset(path, wide ? ElementType::f64 : ElementType::f32, {sizes.begin(), sizes.begin() + rank}, buffer_);
  }

  // Only a dataset that lies in one piece has an offset. One with several names is read once for each.
  void release_storage(hid_t dataset, uint64_t bytes) {
    H5G_stat_t facts{};
    checked(H5Gget_objinfo(dataset, ".", false, &facts));
    const haddr_t offset = H5Dget_offset(dataset);
    if (facts.nlink == 1 && offset < file_.size()) sink_.done_with(file_.substr(offset, bytes));
  }

  std::string_view file_;
  uint64_t unclaimed_;
  Hdf5Sink& sink_;
  std::string buffer_;
};

}  // namespace

void inferry_read_hdf5(std::string_view bytes, Hdf5Sink& sink) {
  const Handle file(H5LTopen_file_image(const_cast<char*>(bytes.data()), bytes.size(),
                                        H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE));
  Reader(bytes, sink).read(file);
}

}  // namespace inferry::keras
