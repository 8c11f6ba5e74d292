// libFuzzer's entries. Most random changes only break an input's syntax, so most of these keep to it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace inferry::fuzz {
namespace {

constexpr size_t kMostGrowth = 256;
constexpr std::string_view kDigits = "0123456789";
constexpr auto kNumbers = std::to_array<std::string_view>({"0",
                                                           "1",
                                                           "2",
                                                           "3",
                                                           "5",
                                                           "-1",
                                                           "-2",
                                                           "-7",
                                                           "65",
                                                           "70000",
                                                           "2147483647",
                                                           "-2147483648",
                                                           "4294967296",
                                                           "1e30",
                                                           "nan",
                                                           "4611686018427387904",
                                                           "9223372036854775807",
                                                           "-9223372036854775808",
                                                           "1, 1",
                                                           ""});
constexpr auto kValues = std::to_array<std::string_view>({"null", "true", "0", "[]", "[[]]", "{}", "\"\""});
constexpr auto kBytes = std::to_array<char>({0, 1, 2, 3, 4, 7, 9, 0x40, 0x7f, '\x80', '\xff'});
constexpr auto kWords = std::to_array<int64_t>({-1, -2, 0, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1LL << 62});
constexpr auto kSizes = std::to_array<int64_t>({1, 2, 3, 4, 5, -3, -7, 13, 65, 70000, 1LL << 32});

// Each with its tag. Empty if the bytes are not a protobuf message.
std::vector<std::string_view> fields_of(std::string_view message) try {
  std::vector<std::string_view> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    reader.skip();
    fields.emplace_back(start, reader.data().data());
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  void change(std::string& bytes) {
    if (below(8) > 0 && change_message(bytes)) return;
    if (bytes.empty() || below(4) == 0) return change_anyhow(bytes, below(2) * kMostGrowth);
    const bool is_text = std::ranges::none_of(bytes, [](unsigned char byte) { return byte < '\t'; });
    if (!is_text) return change_small_number(bytes);
    if (below(3) > 0) return change_digits(bytes);
    change_quoted(bytes);
  }

 private:
  template <class Choices>
  auto one_of(const Choices& choices) {
    return choices[below(choices.size())];
  }

  static void change_anyhow(std::string& bytes, size_t growth) {
    const size_t size = bytes.size();
    bytes.resize(std::max<size_t>(size + growth, 1));
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  int64_t any_number() { return below(2) == 0 ? one_of(kWords) : one_of(kSizes); }

  // Drops, repeats or changes one field, at any depth, and keeps the lengths around it true.
  bool change_message(std::string& message) {
    const std::vector<std::string_view> fields = fields_of(message);
    if (fields.empty()) return false;
    std::string_view old = one_of(fields);
    for (int tries = 0; tries < 2; ++tries) {
      if (const std::string_view other = one_of(fields); other.size() > old.size() && below(2) == 0) old = other;
    }
    std::string field;
    if (below(12) > 0) {
      field = changed_field(old);
    } else if (below(2) == 0) {
      field.append(old).append(old);
    }
    message.replace(old.data() - message.data(), old.size(), field);
    return true;
  }

  std::string changed_field(std::string_view old) {
    protozero::pbf_reader reader(old.data(), old.size());
    reader.next();
    std::string field;
    protozero::pbf_writer writer(field);
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      writer.add_int64(reader.tag(), any_number());
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const uint32_t tag = reader.tag();
      std::string content = reader.get_bytes();
      if (!change_message(content)) change_array(content);
      writer.add_bytes(tag, content);
    } else {
      writer.add_float(reader.tag(), below(8) == 0 ? NAN : static_cast<float>(any_number()));
    }
    return field;
  }

  // Raw numbers, or else a packed list or a name.
  void change_array(std::string& bytes) {
    const int64_t number = any_number();
    const size_t width = bytes.size() % 8 == 0 && below(4) > 0 ? 8 : 4;
    if (!bytes.empty() && bytes.size() % width == 0 && below(4) > 0) {
      std::memcpy(&bytes[below(bytes.size() / width) * width], &number, width);
    } else {
      std::string varint;
      protozero::add_varint_to_buffer(&varint, number);
      bytes.replace(below(bytes.size() + 1), below(4) > 0 ? 1 : 0, varint);
    }
  }

  // A binary format's sizes, axes and codes are mostly small.
  void change_small_number(std::string& bytes) {
    size_t at = below(bytes.size());
    for (int tries = 0; tries < 16 && static_cast<uint8_t>(bytes[at] - 1) >= 8; ++tries) at = below(bytes.size());
    if (below(4) > 0) {
      bytes[at] = one_of(kBytes);
    } else {
      const int64_t word = one_of(kWords);
      std::memcpy(&bytes[at], &word, std::min<size_t>(4 << below(2), bytes.size() - at));
    }
  }

  void change_digits(std::string& text) {
    const size_t start = text.find_first_of(kDigits, below(text.size()));
    if (start == std::string::npos) return change_anyhow(text, kMostGrowth);
    text.replace(start, text.find_first_not_of(kDigits, start) - start, one_of(kNumbers));
  }

  // With its quotes.
  std::string_view any_quoted(std::string_view text) {
    const std::string_view before = text.substr(0, below(text.size()));
    const size_t start = std::ranges::count(before, '"') % 2 == 1 ? before.rfind('"') : text.find('"', before.size());
    if (start == std::string::npos) return text.substr(text.size());
    return text.substr(start, text.find('"', start + 1) + 1 - start);
  }

  void change_quoted(std::string& text) {
    const std::string_view old = any_quoted(text);
    if (old.empty()) return change_anyhow(text, kMostGrowth);
    text.replace(old.data() - text.data(), old.size(), std::string(below(3) > 0 ? any_quoted(text) : one_of(kValues)));
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace inferry::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace inferry::fuzz;
  Mutator mutator(seed);
  Parts parts = split_parts({reinterpret_cast<const char*>(data), size});
  // The first part is the one that has most to parse.
  mutator.change(parts[mutator.below(3) > 0 ? 0 : mutator.below(parts.size())].content);
  return join_parts(parts).copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const inferry::fuzz::Target target = inferry::fuzz::chosen_target();
  inferry::fuzz::attempt(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
