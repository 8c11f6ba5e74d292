#include "formats/tensorflow/sorted_table.h"

#include <snappy.h>

#include <cstring>
#include <protozero/varint.hpp>

#include "base/checksum.h"
#include "base/errors.h"
#include "base/function_ref.h"
#include "formats/protobuf.h"

namespace inferry::tensorflow {
namespace {

constexpr size_t kFooterBytes = 48;
constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
// Keys share their starts, so a short file could otherwise spell out very long ones many times.
constexpr size_t kMaxKeyBytes = 4096;

// `handle` starts with the block's offset and size. Blocks before `start` have been read, and it moves past this one.
std::string read_block(std::string_view file, std::string_view handle, uint64_t& start) {
  const uint64_t offset = take_varint(handle);
  if (offset < start) throw damaged("its blocks overlap");
  take_bytes(file, offset);
  const std::string_view block = take_bytes(file, take_varint(handle));
  const char compression = take_bytes(file, 1).front();
  if (take_fixed32(file) != Checksum().add(block.data(), block.size() + 1).masked()) {
    throw damaged("a block has the wrong checksum");
  }
  start = offset + block.size() + 1;
  if (compression == 0) return std::string(block);
  std::string plain;
  if (compression != 1 || !snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
      !snappy::Uncompress(block.data(), block.size(), &plain)) {
    throw damaged("a block cannot be decompressed");
  }
  return plain;
}

// A block ends with the offsets at which a search may start, and their number.
void visit_entries(std::string_view block, FunctionRef<void(const std::string&, std::string_view)> visit) {
  std::string_view count = block.substr(block.size() - std::min<size_t>(block.size(), 4));
  const uint64_t trailer = (uint64_t{take_fixed32(count)} + 1) * 4;
  if (trailer > block.size()) throw damaged("a block is too short");
  block.remove_suffix(trailer);
  for (std::string key; !block.empty();) {
    const uint64_t shared = take_varint(block);
    const uint64_t added = take_varint(block);
    const uint64_t value_size = take_varint(block);
    if (shared > key.size()) throw damaged("a name shares more than the one before it has");
    if (added > kMaxKeyBytes - shared) throw damaged(fmt::format("a name has more than {} bytes", kMaxKeyBytes));
    key.resize(shared);
    key += take_bytes(block, added);
    visit(key, take_bytes(block, value_size));
  }
}

}  // namespace

uint64_t take_varint(std::string_view& bytes) try {
  const char* next = bytes.data();
  const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return value;
} catch (const protozero::exception&) {
  throw damaged("a number is incomplete");
}

uint32_t take_fixed32(std::string_view& bytes) {
  uint32_t value = 0;
  std::memcpy(&value, take_bytes(bytes, sizeof(value)).data(), sizeof(value));
  return value;
}

std::string_view take_bytes(std::string_view& bytes, uint64_t size) {
  if (size > bytes.size()) throw damaged("it ends too early");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

std::map<std::string, std::string> parse_sorted_table(std::string_view file) {
  if (file.size() < kFooterBytes || !file.ends_with(kMagic)) throw damaged("it does not end as an index does");
  // The footer has the handle of a block that checkpoints leave empty, and then that of the list of blocks.
  std::string_view footer = file.substr(file.size() - kFooterBytes);
  take_varint(footer);
  take_varint(footer);
  uint64_t start = 0;
  const std::string blocks = read_block(file, footer, start);
  start = 0;
  std::map<std::string, std::string> entries;
  visit_entries(blocks, [&](const std::string& /*last_key*/, std::string_view handle) {
    visit_entries(read_block(file, handle, start),
                  [&](const std::string& key, std::string_view value) { entries.emplace(key, value); });
  });
  return entries;
}

}  // namespace inferry::tensorflow
