#include "ops/text.h"

#include <fmt/printf.h>
#include <re2/re2.h>
#include <utf8proc.h>

#include <array>

#include "base/errors.h"
#include "base/memory.h"
#include "base/resident_memory.h"
#include "media/text/unicode.h"
#include "ops/numbers.h"
#include "ops/ragged.h"
#include "ops/rows.h"
#include "ops/rules.h"
#include "ops/strings.h"

namespace inferry {
namespace {

using enum ElementType;
using media::starts_character;

// The number of rows.
Dim require_rows(const Infer& in) {
  string_dims(in);
  require_rank(in.input(0), 1, "the strings");
  require_element(in.input(1), i64, "the row splits");
  require_rank(in.input(1), 1, "the row splits");
  return in.input(1).dims[0] - 1;
}

void for_each_row_of_strings(const Eval& io, FunctionRef<void(std::span<const std::string>)> visit) {
  const std::span<const int64_t> splits = io.input(1).values<int64_t>();
  check_splits(splits, io.input(0).size());
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    visit(io.input(0).values<std::string>().subspan(splits[row], splits[row + 1] - splits[row]));
  }
}

int64_t length_of(std::string_view text, bool in_characters) {
  return in_characters ? std::ranges::count_if(text, starts_character) : std::ssize(text);
}

// The number of bytes in the first `count` units.
size_t bytes_in(std::string_view text, int64_t count, bool in_characters) {
  if (!in_characters) return std::min<uint64_t>(count, text.size());
  return std::ranges::find_if(text, [&](char byte) { return starts_character(byte) && count-- == 0; }) - text.begin();
}

std::string_view substring(std::string_view text, int64_t start, int64_t length, bool in_characters) {
  const int64_t size = length_of(text, in_characters);
  if (start < -size || start > size) {
    throw invalid("position {} is outside a string of length {}", start, size).with_remedy("Check the model's input.");
  }
  text.remove_prefix(bytes_in(text, start < 0 ? start + size : start, in_characters));
  return length < 0 ? text : text.substr(0, bytes_in(text, length, in_characters));
}

// The words at [first, first + width), where those beyond the ends are padding.
std::string run_of(const NGrams& op, std::span<const std::string> words, int64_t first, int64_t width) {
  std::string run;
  for (int64_t at = first; at < first + width; ++at) {
    if (at > first) run += op.separator;
    const std::string& padding = at < 0 ? op.left_pad : op.right_pad;
    run += at >= 0 && at < std::ssize(words) ? words[at] : padding;
  }
  return run;
}

// A broken sequence is as long as it could still have become a character, and at least one byte.
int64_t broken_length(std::span<const uint8_t> bytes) {
  const uint8_t lead = bytes[0];
  if (lead < 0xE0 || lead > 0xF4 || bytes.size() < 2) return 1;
  const std::array<uint8_t, 4> completed{lead, bytes[1], 0x80, 0x80};
  utf8proc_int32_t character = 0;
  if (utf8proc_iterate(completed.data(), 4, &character) < 0) return 1;
  return lead >= 0xF0 && bytes.size() > 2 && !starts_character(static_cast<char>(bytes[2])) ? 3 : 2;
}

std::shared_ptr<const RE2> compiled(const std::string& pattern) {
  auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) throw invalid("the pattern is not valid ({})", regex->error());
  return regex;
}

}  // namespace

RegexMatch::RegexMatch(const std::string& pattern) : regex_(compiled(pattern)) {}

const std::string& RegexMatch::pattern() const { return regex_->pattern(); }

void RegexMatch::infer(Infer& in) const { in.output(boolean, string_dims(in)); }

void RegexMatch::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<std::string>(), io.output().data<bool>(),
                         [&](const std::string& text) { return RE2::FullMatch(text, *regex_); });
}

RegexReplace::RegexReplace(const std::string& pattern, std::string rewrite, bool every_match)
    : regex_(compiled(pattern)), rewrite_(std::move(rewrite)), every_match_(every_match) {}

bool RegexReplace::operator==(const RegexReplace& other) const {
  return regex_->pattern() == other.regex_->pattern() && rewrite_ == other.rewrite_ &&
         every_match_ == other.every_match_;
}

void RegexReplace::infer(Infer& in) const { in.output(string, string_dims(in)); }

void RegexReplace::evaluate(Eval& io) const {
  std::ranges::copy(io.input(0).values<std::string>(), io.output().data<std::string>());
  for (std::string& text : io.output().values<std::string>()) {
    if (every_match_) {
      RE2::GlobalReplace(&text, *regex_, rewrite_);
    } else {
      RE2::Replace(&text, *regex_, rewrite_);
    }
  }
}

void StringLength::infer(Infer& in) const { in.output(i32, string_dims(in)); }

void StringLength::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<std::string>(), io.output().data<int32_t>(),
                         [&](const std::string& text) { return static_cast<int32_t>(length_of(text, in_characters)); });
}

void Substring::infer(Infer& in) const {
  for (const int index : {1, 2}) require_element(in.input(index), i64, "a position");
  in.output(string, broadcast(string_dims(in), broadcast(in.input(1).dims, in.input(2).dims)));
}

void Substring::evaluate(Eval& io) const {
  auto* out = io.output().data<std::string>();
  for_each_row(io.output().shape(), {io.input(0).shape(), io.input(1).shape(), io.input(2).shape()}, [&](Row row) {
    for (int64_t i = 0; i < row.count; ++i) {
      out[row.first + i] =
          substring(io.input(0).data<std::string>()[row.at(0, i)], index_value(io.input(1), row.at(1, i)),
                    index_value(io.input(2), row.at(2, i)), in_characters);
      require_room(out[row.first + i].size());
    }
  });
}

void JoinRows::infer(Infer& in) const { in.output(string, {require_rows(in)}); }

void JoinRows::evaluate(Eval& io) const {
  auto* out = io.output().data<std::string>();
  for_each_row_of_strings(io, [&](std::span<const std::string> row) {
    require_room(checked_bytes(std::ssize(row), separator.size() + 1));
    *out++ = fmt::format("{}", fmt::join(row, separator));
  });
}

void NGrams::infer(Infer& in) const {
  constexpr int64_t kWidest = 1024;
  const Dim rows = require_rows(in);
  for (const int64_t width : widths) {
    if (width < 1 || width > kWidest) throw invalid("a run cannot have {} words", width);
  }
  if (pad_width > kWidest || (keeps_short && pad_width < 0 && widths.empty())) {
    throw invalid("a row cannot be padded by {}", pad_width);
  }
  in.output(string, {Dim::unknown()});
  in.output(i64, {rows + 1});
}

void NGrams::evaluate(Eval& io) const {
  std::vector<std::string> runs;
  std::vector<int64_t> splits{0};
  int64_t bytes = 0;
  const auto add_run = [&](std::span<const std::string> words, int64_t first, int64_t width) {
    bytes += std::ssize(runs.emplace_back(run_of(*this, words, first, width))) + int64_t{sizeof(std::string)};
    checked_bytes(bytes, 1);
  };
  for_each_row_of_strings(io, [&](std::span<const std::string> words) {
    for (const int64_t width : widths) {
      const int64_t padding = pad_width < 0 ? width - 1 : std::min(pad_width, width - 1);
      for (int64_t first = -padding; first + width <= std::ssize(words) + padding; ++first)
        add_run(words, first, width);
    }
    if (keeps_short && !words.empty() && std::ssize(runs) == splits.back()) {
      add_run(words, -pad_width, std::ssize(words) + 2 * pad_width);
    }
    splits.push_back(std::ssize(runs));
  });
  io.output(0) = Tensor::vector(runs);
  io.output(1) = Tensor::vector(splits);
}

void FormatNumbers::infer(Infer& in) const {
  constexpr int kLongest = 1024;
  const ElementType type = in.input(0).element;
  require_support(conversion == 'd' ? is_integer(type) : is_real(type), name, type);
  const auto among = [](char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
  };
  if (!among(conversion, "dfeg") || (flag != 0 && !among(flag, " +-0#")) || std::max(width, precision) > kLongest) {
    throw invalid("numbers cannot be printed in that format");
  }
  in.output(string, in.input(0).dims);
}

void FormatNumbers::evaluate(Eval& io) const {
  const std::string format =
      fmt::format("%{}{}{}{}", std::string(flag != 0 ? 1 : 0, flag), width > 0 ? std::to_string(width) : "",
                  precision >= 0 ? fmt::format(".{}", precision) : "", io.input(0).type() == u64 ? 'u' : conversion);
  visit_number(io.input(0).type(), [&]<class T>() {
    std::ranges::transform(io.input(0).values<T>(), io.output().data<std::string>(), [&](T value) {
      std::string text = fmt::sprintf(format, +value);
      require_room(text.size());
      return text;
    });
  });
}

void DecodeUtf8::infer(Infer& in) const {
  const Dim count = Dim::unknown();
  in.output(i32, {count});
  in.output(i64, {product(string_dims(in)) + 1});
  in.output(i64, {count});
}

void DecodeUtf8::evaluate(Eval& io) const {
  std::vector<int32_t> characters;
  std::vector<int64_t> splits{0};
  std::vector<int64_t> starts;
  for (const std::string& text : io.input(0).values<std::string>()) {
    const std::span bytes(reinterpret_cast<const uint8_t*>(text.data()), text.size());
    for (int64_t at = 0; at < std::ssize(bytes);) {
      starts.push_back(at);
      const auto length = utf8proc_iterate(&bytes[at], std::ssize(bytes) - at, &characters.emplace_back());
      at += length > 0 ? length : broken_length(bytes.subspan(at));
    }
    splits.push_back(std::ssize(characters));
  }
  io.output(0) = Tensor::vector(characters);
  io.output(1) = Tensor::vector(splits);
  io.output(2) = Tensor::vector(starts);
}

void EncodeUtf8::infer(Infer& in) const {
  require_element(in.input(0), i32, "the code points");
  in.output(string, in.input(0).dims);
}

void EncodeUtf8::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<int32_t>(), io.output().data<std::string>(), [](int32_t character) {
    std::array<uint8_t, 4> bytes{};
    const auto length = utf8proc_codepoint_valid(character) ? utf8proc_encode_char(character, bytes.data()) : 0;
    return std::string(bytes.begin(), bytes.begin() + length);
  });
}

}  // namespace inferry
