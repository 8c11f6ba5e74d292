#include "formats/mxnet/params.h"

#include <array>
#include <cstring>
#include <fstream>

#include "base/errors.h"
#include "base/files.h"
#include "base/function_ref.h"
#include "formats/weights.h"
#include "graph/type.h"

namespace inferry::mxnet {
namespace {

// The oldest arrays start with their rank instead, and have 32-bit sizes.
constexpr uint32_t kWideSizesMagic = 0xF993FAC8;
constexpr uint32_t kStorageTypeMagic = 0xF993FAC9;
constexpr uint32_t kNumpyShapeMagic = 0xF993FACA;

enum Storage : uint8_t { kDense, kRowSparse, kCompressedRows };

constexpr const char* kCopyRemedy = "Copy or download the file again.";

class Reader {
 public:
  using Fill = FunctionRef<void(uint64_t offset, std::span<char> bytes)>;
  Reader(uint64_t size, Fill fill) : size_(size), left_(size), fill_(fill) {}

  // Called before anything is allocated for what the file claims to hold.
  void require(uint64_t count, size_t element_size) const {
    if (count <= left_ / element_size) return;
    throw invalid("the weights file is cut short: it has {} bytes, and what starts at byte {} does not fit in them",
                  size_, size_ - left_)
        .with_remedy(kCopyRemedy);
  }

  template <class T>
  T number() {
    T value{};
    fill(&value, sizeof(T));
    return value;
  }

  std::string text(uint64_t length) {
    require(length, 1);
    std::string content(length, '\0');
    fill(content.data(), length);
    return content;
  }

  template <class Size>
  Shape sizes(uint32_t rank) {
    Shape shape;
    for (uint32_t axis = 0; axis < rank; ++axis) shape.push_back(number<Size>());
    return shape;
  }
  Shape shape() { return sizes<int64_t>(number<uint32_t>()); }

  ElementType element_type() {
    const auto flag = number<int32_t>();
    if (const std::optional<ElementType> type = element_type_of_flag(flag)) return *type;
    throw invalid("an array has element type {}, which MXNet does not define", flag).with_remedy(kCopyRemedy);
  }

  Tensor tensor(ElementType type, const Shape& shape) {
    require(shape.count(), size_of(type));
    Tensor content = allocate_weights(type, shape);
    fill(content.raw(), content.byte_size());
    normalize_booleans(content);
    return content;
  }

 private:
  void fill(void* to, size_t bytes) {
    require(bytes, 1);
    if (bytes > 0) fill_(size_ - left_, {static_cast<char*>(to), bytes});
    left_ -= bytes;
  }

  uint64_t size_;
  uint64_t left_;
  Fill fill_;
};

// Sparse arrays hold whole rows with their numbers, or elements with their columns and where each row starts.
Tensor read_sparse(Reader& in, Storage storage, ElementType type, const Shape& stored, const Shape& shape) {
  std::vector<std::pair<ElementType, Shape>> layouts(storage == kRowSparse ? 1 : 2);
  for (auto& [index_type, index_shape] : layouts) {
    index_type = in.element_type();
    index_shape = in.shape();
  }
  const Tensor values = in.tensor(type, stored);
  std::vector<std::vector<int64_t>> indices;
  indices.reserve(layouts.size());
  for (const auto& [index_type, index_shape] : layouts) {
    indices.push_back(to_integers(in.tensor(index_type, index_shape)));
  }

  const auto require = [](bool sound) {
    if (!sound) throw invalid("a sparse array's indices do not fit its shape").with_remedy(kCopyRemedy);
  };
  require(storage == kRowSparse ? shape.rank() > 0 : shape.rank() == 2);
  Tensor dense = Tensor::zeros(type, shape);
  if (values.size() == 0) return dense;
  const int64_t run = storage == kRowSparse ? shape.count(1, shape.rank()) : 1;
  const std::vector<int64_t>& places = indices.back();
  require(run > 0 && values.size() % run == 0 && values.size() / run == std::ssize(places));
  const auto copy = [&](int64_t from, int64_t to) {
    const size_t bytes = run * size_of(type);
    std::memcpy(static_cast<char*>(dense.raw()) + to * bytes, static_cast<const char*>(values.raw()) + from * bytes,
                bytes);
  };
  if (storage == kRowSparse) {
    for (int64_t at = 0; const int64_t row : places) {
      require(row >= 0 && row < shape[0]);
      copy(at++, row);
    }
    return dense;
  }
  const std::vector<int64_t>& starts = indices.front();
  require(std::ssize(starts) - 1 == shape[0] && std::ranges::is_sorted(starts) && starts.front() >= 0 &&
          starts.back() <= std::ssize(places));
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t at = starts[row]; at < starts[row + 1]; ++at) {
      require(places[at] >= 0 && places[at] < shape[1]);
      copy(at, row * shape[1] + places[at]);
    }
  }
  return dense;
}

// Gives nothing for an array that was saved before it had a shape.
std::optional<Tensor> read_array(Reader& in) {
  const auto magic = in.number<uint32_t>();
  const bool has_storage = magic == kStorageTypeMagic || magic == kNumpyShapeMagic;
  const uint32_t storage = has_storage ? in.number<uint32_t>() : uint32_t{kDense};
  const bool is_sparse = storage == kRowSparse || storage == kCompressedRows;
  const Shape stored = is_sparse ? in.shape() : Shape{};
  const bool has_magic = has_storage || magic == kWideSizesMagic;
  const uint32_t rank = has_magic ? in.number<uint32_t>() : magic;
  if (rank == (magic == kNumpyShapeMagic ? UINT32_MAX : 0)) return std::nullopt;
  if (rank > Shape::kMaxRank || storage > kCompressedRows) {
    throw invalid("an array's header is not one that MXNet writes").with_remedy(kCopyRemedy);
  }
  const Shape shape = has_magic ? in.sizes<int64_t>(rank) : in.sizes<uint32_t>(rank);
  in.number<uint64_t>();  // The device that it was on.
  const ElementType type = in.element_type();
  return is_sparse ? read_sparse(in, static_cast<Storage>(storage), type, stored, shape) : in.tensor(type, shape);
}

void require_signature(Reader& in) {
  const std::string start = in.text(kParamsSignature.size());
  if (start == kParamsSignature) return;
  if (start == "version ")
    throw invalid("this is a Git LFS pointer").with_remedy("Run `git lfs pull` to get the weights.");
  throw invalid("this is not a .params file of MXNet 1 or earlier")
      .with_remedy("Give the file that save_checkpoint() or export() wrote beside the symbol.");
}

TensorMap read_arrays(Reader in) {
  require_signature(in);
  in.number<uint64_t>();  // Reserved.
  const auto count = in.number<uint64_t>();
  in.require(count, sizeof(uint32_t) + sizeof(uint64_t));
  std::vector<std::pair<uint64_t, Tensor>> arrays;
  for (uint64_t position = 0; position < count; ++position) {
    if (std::optional<Tensor> array = read_array(in)) arrays.emplace_back(position, std::move(*array));
  }
  if (in.number<uint64_t>() != count) {
    throw invalid("its arrays have no names").with_remedy("Save the weights as a dictionary, not a list.");
  }
  TensorMap weights;
  auto next = arrays.begin();
  for (uint64_t position = 0; position < count; ++position) {
    std::string name = in.text(in.number<uint64_t>());
    if (name.starts_with("arg:") || name.starts_with("aux:")) name.erase(0, 4);
    if (next != arrays.end() && next->first == position) weights[name] = std::move(next++->second);
  }
  return weights;
}

}  // namespace

std::optional<ElementType> element_type_of_flag(int64_t flag) {
  using enum ElementType;
  constexpr std::array kByFlag{f32, f64, f16, u8, i32, i8, i64, boolean, i16, u16, u32, u64, bf16};
  return flag >= 0 && flag < std::ssize(kByFlag) ? std::optional(kByFlag[flag]) : std::nullopt;
}

TensorMap parse_params(std::string_view bytes) {
  const auto fill = [&](uint64_t offset, std::span<char> to) { bytes.copy(to.data(), to.size(), offset); };
  return read_arrays({bytes.size(), fill});
}

// Straight into the tensors, so that the weights are never in memory twice.
TensorMap read_params(const std::filesystem::path& file) try {
  const uint64_t size = size_of_file(file);
  std::ifstream stream(file, std::ios::binary);
  const auto fill = [&](uint64_t /*offset*/, std::span<char> to) {
    if (!stream.read(to.data(), std::ssize(to)))
      throw invalid("cannot read the file").with_remedy("Check its permissions.");
  };
  return read_arrays({size, fill});
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace inferry::mxnet
