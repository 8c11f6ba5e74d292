#include "formats/tensorflow/checkpoint.h"

#include <bit>
#include <sstream>

#include "base/checksum.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/view.h"
#include "formats/protobuf.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/sorted_table.h"
#include "formats/tensorflow/tensors.h"
#include "formats/weights.h"

namespace inferry::tensorflow {
namespace {

namespace fs = std::filesystem;

// The part of one axis that a slice covers. A length of -1 is all of it.
struct Extent {
  int64_t start = 0;
  int64_t length = -1;
};
using Extents = std::vector<Extent>;

// A BundleEntryProto. The entry of a partitioned variable has no bytes, and lists slices that have entries of their
// own.
struct Entry {
  std::optional<ElementType> type;
  Shape shape;
  int64_t shard = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t checksum = 0;
  std::vector<Extents> slices;
};

Extents parse_extents(std::string_view message) {
  Extents extents;
  for (const std::string_view axis : fields_of(message, 1)) {
    Extent& extent = extents.emplace_back();
    for (Fields field(axis); field.next();) {
      if (field.number() <= 2) (field.number() == 1 ? extent.start : extent.length) = field.integer();
    }
  }
  return extents;
}

Entry parse_bundle_entry(std::string_view message) {
  Entry entry;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: entry.type = find_element_type(field.integer()); break;
      case 2: entry.shape = parse_shape(field.bytes()).value_or(Shape{-1}); break;
      case 3: entry.shard = field.integer(); break;
      case 4: entry.offset = field.integer(); break;
      case 5: entry.size = field.integer(); break;
      case 6: entry.checksum = field.fixed32(); break;
      case 7: entry.slices.push_back(parse_extents(field.bytes())); break;
      default: break;
    }
  }
  return entry;
}

// TensorFlow's ordered code: as many leading ones as bytes, then the number, big-endian; all inverted if negative.
void append_ordered(std::string& key, int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int size = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  if (size > 8) throw damaged("a slice is too large");
  const uint64_t code = magnitude | ((uint64_t{1} << size) - 1) << (7 * size);
  for (int byte = size; byte-- > 0;) key += static_cast<char>((value < 0 ? ~code : code) >> (8 * byte));
}

std::string slice_key(const std::string& name, const Extents& extents) {
  std::string key = '\0' + name + '\0' + '\1';
  key += extents.empty() ? std::string{'\0'} : std::string{'\1', static_cast<char>(extents.size())};
  for (const auto [start, length] : extents) {
    append_ordered(key, start);
    append_ordered(key, length);
  }
  return key;
}

View part_of(const Tensor& tensor, const Extents& extents) {
  if (std::ssize(extents) != tensor.rank()) throw invalid("a slice does not fit shape {}", to_string(tensor.shape()));
  View view(tensor);
  for (int axis = 0; const auto [start, length] : extents) {
    if (length != -1 && (start < 0 || length < 0 || length > tensor.dim(axis) - start)) {
      throw invalid("a slice lies outside shape {}", to_string(tensor.shape()));
    }
    if (length != -1) view = view.narrow(axis, start, length);
    ++axis;
  }
  return view;
}

// The last word has "start,length" or "-" for each axis, with colons between.
Extents parse_slice(std::string_view slice) {
  Extents extents;
  std::istringstream axes(std::string(slice.substr(slice.rfind(' ') + 1)));
  for (std::string axis; std::getline(axes, axis, ':');) {
    Extent& extent = extents.emplace_back();
    char comma = 0;
    if (axis != "-" && !(std::istringstream(axis) >> extent.start >> comma >> extent.length)) {
      throw invalid("'{}' is not a slice", slice);
    }
  }
  return extents;
}

// The lengths as varints, a checksum of those, and the strings. The entry's checksum has each length as 32 bits.
Tensor decode_strings(std::string_view bytes, const Shape& shape, Checksum& checksum) {
  if (std::cmp_greater(shape.count(), bytes.size())) throw damaged("it has too few strings");
  std::vector<uint32_t> lengths(shape.count());
  for (uint32_t& length : lengths) length = static_cast<uint32_t>(take_varint(bytes));
  checksum.add(lengths.data(), lengths.size() * sizeof(uint32_t)).add(bytes.data(), bytes.size());
  take_fixed32(bytes);
  Tensor tensor(ElementType::string, shape);
  for (size_t i = 0; std::string & text : tensor.values<std::string>()) text = take_bytes(bytes, lengths[i++]);
  return tensor;
}

class BundleReader {
 public:
  BundleReader(fs::path prefix, const fs::path& index)
      : prefix_(std::move(prefix)), entries_(parse_sorted_table(read_file(index))) {
    for (Fields header(entries_[""]); header.next();) {
      if (header.number() == 1) shard_count_ = header.integer();
      if (header.number() == 2 && header.integer() != 0) {
        throw unsupported("the checkpoint is big-endian").with_remedy("Save it on a little-endian machine.");
      }
    }
  }

  // A tensor of a type that inferry lacks is left out: it is refused by the type that is asked for.
  std::map<std::string, Tensor> read_all() {
    std::map<std::string, Tensor> tensors;
    for (const auto& [name, message] : entries_) {
      if (name.empty() || name.front() == '\0') continue;
      const Entry entry = parse_bundle_entry(message);
      if (!entry.type) continue;
      total_bytes_ += checked_bytes(entry.shape.count(), size_of(*entry.type));
      checked_bytes(static_cast<int64_t>(total_bytes_), 1);
      tensors[name] = entry.slices.empty() ? read(name, entry, *entry.type) : assemble(name, entry, *entry.type);
    }
    return tensors;
  }

 private:
  Tensor read(const std::string& name, const Entry& entry, ElementType type) const {
    const fs::path file = prefix_.string() + fmt::format(".data-{:05}-of-{:05}", entry.shard, shard_count_);
    if (std::error_code ignored; !fs::exists(file, ignored)) {
      throw not_found("the file that holds variable '{}' is missing", name)
          .about(file.string())
          .with_remedy("Copy all the files of the model.");
    }
    try {
      if (const uint64_t size = size_of_file(file); entry.size > size || entry.offset > size - entry.size) {
        throw damaged(fmt::format("it ends before variable '{}' does", name));
      }
      Checksum checksum;
      Tensor tensor;
      if (type == ElementType::string) {
        std::string bytes(checked_bytes(static_cast<int64_t>(entry.size), 1), '\0');
        read_file_range(file, entry.offset, std::as_writable_bytes(std::span(bytes)));
        tensor = decode_strings(bytes, entry.shape, checksum);
      } else {
        if (checked_bytes(entry.shape.count(), size_of(type)) != entry.size) {
          throw damaged(fmt::format("variable '{}' has the wrong size", name));
        }
        tensor = allocate_weights(type, entry.shape);
        read_file_range(file, entry.offset, {static_cast<std::byte*>(tensor.raw()), tensor.byte_size()});
        checksum.add(tensor.raw(), tensor.byte_size());
        normalize_booleans(tensor);
      }
      if (checksum.masked() != entry.checksum) throw damaged(fmt::format("variable '{}' has the wrong checksum", name));
      return tensor;
    } catch (const Error& error) {
      throw error.about(file.string());
    }
  }

  Tensor assemble(const std::string& name, const Entry& whole, ElementType type) const {
    Tensor tensor = Tensor::zeros(type, whole.shape);
    int64_t missing = tensor.size();
    for (const Extents& extents : whole.slices) {
      const View target = part_of(tensor, extents);
      const auto found = entries_.find(slice_key(name, extents));
      if (found == entries_.end()) break;
      const Entry part = parse_bundle_entry(found->second);
      if (part.type != type || part.shape != target.shape || part.shape.count() > missing) break;
      copy(View(read(name, part, type)), target);
      missing -= part.shape.count();
    }
    if (missing != 0) throw damaged(fmt::format("the parts of variable '{}' do not fit together", name));
    return tensor;
  }

  fs::path prefix_;
  std::map<std::string, std::string> entries_;
  int64_t shard_count_ = 0;
  size_t total_bytes_ = 0;
};

}  // namespace

Checkpoint::Checkpoint(const fs::path& prefix) : index_(prefix.string() + ".index") {
  std::error_code ignored;
  exists_ = fs::exists(index_, ignored);
  try {
    if (exists_) tensors_ = BundleReader(prefix, index_).read_all();
  } catch (const Error& error) {
    throw error.about(index_.string());
  }
}

Tensor Checkpoint::get(const std::string& name, int64_t type, std::string_view slice) const try {
  if (!exists_) {
    throw not_found("the model has variables, but this file of theirs is missing")
        .with_remedy("Copy all the files of the model.");
  }
  if (is_complex(type)) {
    throw unsupported("variable '{}' is complex, which is not supported", name)
        .with_remedy("Export the model with the real and imaginary parts apart there.");
  }
  const ElementType element = element_type(type);
  const auto found = tensors_.find(name);
  constexpr const char* kRemedy = "Use the checkpoint that was saved with this graph.";
  if (found == tensors_.end()) throw not_found("the checkpoint has no variable '{}'", name).with_remedy(kRemedy);
  const Tensor& whole = found->second;
  if (whole.type() != element) {
    throw invalid("variable '{}' is {}, but the graph needs {}", name, to_string(whole.type()), to_string(element))
        .with_remedy(kRemedy);
  }
  if (slice.empty()) return whole;
  const View part = part_of(whole, parse_slice(slice));
  Tensor tensor(element, part.shape);
  copy(part, View(tensor));
  return tensor;
} catch (const Error& error) {
  throw error.about(index_.string());
}

}  // namespace inferry::tensorflow
