#include "formats/keras/hdf5.h"

#include <filesystem>

#include "base/errors.h"
#include "base/memory.h"
#include "base/modules.h"
#include "formats/keras/child.h"
#include "formats/keras/hdf5_module/reader.h"
#include "formats/weights.h"

namespace inferry::keras {
namespace {

decltype(&inferry_read_hdf5) load_module() {
  return reinterpret_cast<decltype(&inferry_read_hdf5)>(
      module_entry("libinferry_hdf5.so", "inferry_read_hdf5", "HDF5"));
}

// What the child sends, each followed by its fields.
enum Record : uint8_t { kAttribute, kDataset, kRefusal, kEnd };

class Sender final : public Hdf5Sink {
 public:
  Sender(const FileBytes& file, const Child::Output& out) : file_(file), out_(out) {}

  void attribute(const std::string& group, const std::string& name, const std::vector<std::string>& texts) override {
    out_.number(kAttribute).text(group).text(name).number(std::ssize(texts));
    for (const std::string& text : texts) out_.text(text);
  }

  bool wants(const std::string& path, int64_t count) override {
    if (path.starts_with("optimizer_weights/") || path.starts_with("optimizer/vars/")) return false;
    checked_bytes(count, sizeof(double));
    return true;
  }

  void dataset(const std::string& path, ElementType type, const std::vector<int64_t>& shape,
               std::string_view bytes) override {
    out_.number(kDataset).text(path).number(type == ElementType::f64 ? 1 : 0).number(std::ssize(shape));
    for (const int64_t size : shape) out_.number(size);
    out_.bytes(bytes);
  }

  void done_with(std::string_view part) override { file_.release(part); }

 private:
  const FileBytes& file_;
  const Child::Output& out_;
};

void receive_attribute(Child& child, Hdf5File& file) {
  std::string group = child.text();
  std::vector<std::string>& texts = file.attributes[{std::move(group), child.text()}];
  for (int64_t left = child.number(); left > 0; --left) texts.push_back(child.text());
}

void receive_dataset(Child& child, Hdf5File& file) {
  // Some versions joined these paths with the separator of Windows.
  std::string path = child.text();
  std::ranges::replace(path, '\\', '/');
  const ElementType type = child.number() != 0 ? ElementType::f64 : ElementType::f32;
  Shape shape;
  for (int64_t left = child.number(); left > 0; --left) shape.push_back(child.number());
  Tensor& tensor = file.datasets[path] = allocate_weights(type, shape);
  child.bytes(tensor.raw(), tensor.byte_size());
}

Error bad_file(std::string_view cause) {
  return invalid("{}", cause).with_remedy("Copy the file again, or save the model again with Keras.");
}

}  // namespace

const std::string* Hdf5File::text(const std::string& group, const std::string& name) const {
  const auto found = attributes.find({group, name});
  return found == attributes.end() || found->second.size() != 1 ? nullptr : &found->second.front();
}

std::vector<std::string> Hdf5File::list(const std::string& group, const std::string& name) const {
  if (const auto whole = attributes.find({group, name}); whole != attributes.end()) return whole->second;
  std::vector<std::string> texts;
  for (int index = 0;; ++index) {
    const auto part = attributes.find({group, name + std::to_string(index)});
    if (part == attributes.end()) return texts;
    texts.insert(texts.end(), part->second.begin(), part->second.end());
  }
}

Hdf5File read_hdf5(const FileBytes& bytes) {
  if (!bytes.view().starts_with(kHdf5Signature)) {
    throw invalid("the weights are not in an HDF5 file").with_remedy("Give the .h5 file that Keras saved.");
  }
  static const auto read = load_module();
  // HDF5 is not thread-safe, and a few changed bytes can make it crash or hang, so it never runs in this process.
  Child child(
      [&](const Child::Output& out) {
        try {
          Sender sender(bytes, out);
          read(bytes.view(), sender);
          out.number(kEnd);
        } catch (const Error& error) {
          out.number(kRefusal).text(error.cause());
        } catch (const std::runtime_error& problem) {
          out.number(kRefusal).text(problem.what());
        }
      },
      bad_file("the HDF5 file is damaged"));
  bytes.release(bytes.view());  // The child has its own.
  for (Hdf5File file;;) {
    switch (child.number()) {
      case kAttribute: receive_attribute(child, file); break;
      case kDataset: receive_dataset(child, file); break;
      case kEnd: return file;
      default: throw bad_file(child.text());
    }
  }
}

}  // namespace inferry::keras
