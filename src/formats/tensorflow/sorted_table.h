#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace inferry::tensorflow {

// The entries of a file in LevelDB's table format, as a checkpoint's index is. Every block's checksum is verified.
std::map<std::string, std::string> parse_sorted_table(std::string_view file);

// These take a little-endian number, or some bytes, off the front. They throw if there are too few.
uint64_t take_varint(std::string_view& bytes);
uint32_t take_fixed32(std::string_view& bytes);
std::string_view take_bytes(std::string_view& bytes, uint64_t size);

}  // namespace inferry::tensorflow
