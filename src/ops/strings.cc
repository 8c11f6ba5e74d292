#include "ops/strings.h"

#include <utf8proc.h>

#include <array>

#include "base/errors.h"
#include "base/resident_memory.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

std::vector<std::string_view> pieces_between_bytes(std::string_view text, const StringSplit& op) {
  std::vector<std::string_view> pieces;
  if (op.delimiter.empty()) {
    for (const char& byte : text) pieces.emplace_back(&byte, 1);
    return pieces;
  }
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find_first_of(op.delimiter, start), text.size());
    if (end > start || !op.skip_empty) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string_view> pieces_of(std::string_view text, const StringSplit& op) {
  if (op.on_any_byte) return pieces_between_bytes(text, op);
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  const bool on_space = op.delimiter.empty();
  std::vector<std::string_view> pieces;
  if (on_space && !op.keeps_rest) text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  while (true) {
    if (on_space) text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    const bool is_last = std::ssize(pieces) == op.most_splits;
    if (on_space && text.empty() && !(is_last && op.keeps_rest)) return pieces;
    size_t end = on_space ? text.find_first_of(kSpace) : text.find(op.delimiter);
    if (is_last) end = std::string_view::npos;
    if (on_space && op.keeps_rest && !is_last) end = std::min(end, text.size());
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + op.delimiter.size());
  }
}

std::string with_case(std::string_view text, bool upper, bool ascii_only) {
  std::string result;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &character);
    if (length > 0 && (length == 1 || !ascii_only)) {
      std::array<uint8_t, 4> bytes{};
      const auto written = utf8proc_encode_char((upper ? utf8proc_toupper : utf8proc_tolower)(character), bytes.data());
      result.append(bytes.begin(), bytes.begin() + written);
    } else {
      result += text.substr(0, length > 0 ? length : 1);
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return result;
}

}  // namespace

const Dims& string_dims(const Infer& in, int index) {
  require_element(in.input(index), ElementType::string, "the input");
  return in.input(index).dims;
}

void StringJoin::infer(Infer& in) const {
  in.output(ElementType::string, broadcast(string_dims(in), string_dims(in, 1)));
}

void StringJoin::evaluate(Eval& io) const {
  Tensor& out = io.output();
  const Tensor endings(ElementType::string, out.shape());
  copy(View(io.input(0)).broadcast_to(out.shape()), View(out));
  copy(View(io.input(1)).broadcast_to(out.shape()), View(endings));
  const auto* ending = endings.data<std::string>();
  for (std::string& text : out.values<std::string>()) {
    require_room(text.size() + ending->size());
    text += *ending++;
  }
}

void StringSplit::infer(Infer& in) const {
  Dims dims = string_dims(in);
  dims.push_back(Dim::unknown());
  in.output(ElementType::string, std::move(dims));
  in.output(ElementType::i64, in.input(0).dims);
}

void StringSplit::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  Tensor counts(ElementType::i64, x.shape());
  std::vector<std::vector<std::string_view>> rows;
  int64_t width = 0;
  for (int64_t row = 0; row < x.size(); ++row) {
    rows.push_back(pieces_of(x.data<std::string>()[row], *this));
    counts.data<int64_t>()[row] = std::ssize(rows.back());
    width = std::max<int64_t>(width, std::ssize(rows.back()));
  }
  Shape shape = x.shape();
  shape.push_back(width);
  io.output(0) = Tensor(ElementType::string, shape);
  for (int64_t row = 0; row < x.size(); ++row)
    std::ranges::copy(rows[row], io.output(0).data<std::string>() + row * width);
  io.output(1) = std::move(counts);
}

void ChangeCase::infer(Infer& in) const { in.output(ElementType::string, string_dims(in)); }

void ChangeCase::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<std::string>(), io.output().data<std::string>(),
                         [&](const std::string& text) { return with_case(text, upper, ascii_only); });
}

}  // namespace inferry
