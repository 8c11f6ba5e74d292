#include "ops/decode.h"

#include <bit>

#include "base/base64.h"
#include "base/errors.h"
#include "ops/rules.h"
#include "ops/strings.h"

namespace inferry {
namespace {

using enum ElementType;

void require_file(const Infer& in) {
  string_dims(in);
  require_rank(in.input(0), 0, "the file's content");
}

Error damaged_wave(std::string_view reason) {
  return invalid("the sound cannot be decoded ({})", reason).with_remedy("Give the bytes of a 16-bit PCM WAV file.");
}

uint32_t little_endian(std::string_view bytes, size_t at, size_t count) {
  if (at + count > bytes.size()) throw damaged_wave("the file ends too soon");
  uint32_t value = 0;
  while (count-- > 0) value = (value << 8) | static_cast<uint8_t>(bytes[at + count]);
  return value;
}

std::string_view wave_chunk(std::string_view file, std::string_view name) {
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE")
    throw damaged_wave("it is no WAV file");
  file.remove_prefix(12);
  while (true) {
    const size_t size = little_endian(file, 4, 4);
    if (size > file.size() - 8) throw damaged_wave("the file ends too soon");
    if (file.starts_with(name)) return file.substr(8, size);
    file.remove_prefix(std::min(8 + size + size % 2, file.size()));
  }
}

// Takes one field off the line, up to its delimiter. Inside quotes, two quotes stand for one.
std::string take_field(std::string_view& line, const SplitCsv& op) {
  std::string field;
  if (!op.has_quotes || !line.starts_with('"')) {
    field = line.substr(0, line.find(op.delimiter));
    line.remove_prefix(field.size());
    return field;
  }
  for (bool first = true; line.starts_with('"'); first = false) {
    const size_t end = line.find('"', 1);
    if (end == std::string_view::npos) throw invalid("a quoted field does not end");
    field += first ? line.substr(1, end - 1) : line.substr(0, end);
    line.remove_prefix(end + 1);
  }
  if (!line.empty() && line.front() != op.delimiter) throw invalid("a quoted field goes on after its closing quote");
  return field;
}

}  // namespace

void DecodePicture::infer(Infer& in) const {
  require_file(in);
  if (decoding.channels < 0 || decoding.channels > 4)
    throw invalid("a picture cannot have {} channels", decoding.channels);
  if (decoding.reduction > 8 || !std::has_single_bit(static_cast<unsigned>(decoding.reduction))) {
    throw invalid("a picture cannot be decoded {} times smaller", decoding.reduction);
  }
  in.output(decoding.deep ? u16 : u8,
            {Dim::unknown(), Dim::unknown(), decoding.channels > 0 ? decoding.channels : Dim::unknown()});
}

void DecodePicture::evaluate(Eval& io) const {
  const Tensor picture = media::decode_image(*io.input(0).data<std::string>(), decoding);
  const bool widens = decoding.deep && picture.type() == u8;
  io.output() = widens ? Tensor(u16, picture.shape()) : picture;
  if (widens) {
    std::ranges::transform(picture.values<uint8_t>(), io.output().data<uint16_t>(),
                           [](uint8_t level) { return level * 257; });
  }
}

void DecodeWave::infer(Infer& in) const {
  require_file(in);
  in.output(i16, unknown_dims(2));
  in.output(i32, {});
}

void DecodeWave::evaluate(Eval& io) const {
  const std::string_view file = *io.input(0).data<std::string>();
  const std::string_view format = wave_chunk(file, "fmt ");
  const int64_t channels = little_endian(format, 2, 2);
  if (little_endian(format, 0, 2) != 1 || little_endian(format, 14, 2) != 16)
    throw damaged_wave("it is not 16-bit PCM");
  if (channels == 0) throw damaged_wave("it has no channels");
  const std::string_view data = wave_chunk(file, "data");
  io.output(0) = Tensor(i16, {std::ssize(data) / 2 / channels, channels});
  for (size_t at = 0; int16_t& sample : io.output(0).values<int16_t>())
    sample = static_cast<int16_t>(little_endian(data, 2 * at++, 2));
  io.output(1) = Tensor::scalar(static_cast<int32_t>(little_endian(format, 4, 4)));
}

void StringBytes::infer(Infer& in) const {
  Dims dims = string_dims(in);
  dims.push_back(length ? *length : Dim::unknown());
  in.output(u8, std::move(dims));
}

void StringBytes::evaluate(Eval& io) const {
  const std::span<const std::string> texts = io.input(0).values<std::string>();
  const int64_t width = length.value_or(texts.empty() ? 0 : std::ssize(texts.front()));
  Shape shape = io.input(0).shape();
  shape.push_back(width);
  io.output() = Tensor::zeros(u8, shape);
  auto* out = static_cast<char*>(io.output().raw());
  for (const std::string& text : texts) {
    if (!length && std::ssize(text) != width) {
      throw invalid("strings of {} and {} bytes do not make one tensor", width, text.size())
          .with_remedy("Give strings of one length.");
    }
    text.copy(out, width);
    out += width;
  }
}

void Base64::infer(Infer& in) const { in.output(string, string_dims(in)); }

void Base64::evaluate(Eval& io) const {
  std::ranges::transform(io.input(0).values<std::string>(), io.output().data<std::string>(),
                         [&](const std::string& given) {
                           if (!encodes) return decode_base64(given);
                           std::string text = encode_base64(given);
                           std::ranges::replace(text, '+', '-');
                           std::ranges::replace(text, '/', '_');
                           if (!pads) std::erase(text, '=');
                           return text;
                         });
}

void SplitCsv::infer(Infer& in) const {
  Dims dims = string_dims(in);
  dims.emplace_back(count);
  in.output(string, std::move(dims));
}

void SplitCsv::evaluate(Eval& io) const {
  auto* out = io.output().data<std::string>();
  for (const std::string& record : io.input(0).values<std::string>()) {
    std::string_view line = std::string_view(record).substr(0, record.find_last_not_of("\r\n") + 1);
    int64_t found = 0;
    for (bool more = !line.empty(); more; ++found) {
      std::string field = take_field(line, *this);
      if (found < count) *out++ = std::move(field);
      more = !line.empty();
      if (more) line.remove_prefix(1);
    }
    if (found < count || (found > count && !allows_more)) {
      throw invalid("a record has {} fields, not {}", found, count)
          .with_remedy("Give each column that the model reads.");
    }
  }
}

}  // namespace inferry
