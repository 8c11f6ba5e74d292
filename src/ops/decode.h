#pragma once

#include "graph/op.h"
#include "media/image.h"

namespace inferry {

// A JPEG or PNG file in a scalar string gives [height, width, channels] of uint8, or of uint16 if the decoding is deep.
struct DecodePicture {
  static constexpr std::string_view name = "DecodePicture";
  static constexpr OpTraits traits{.makes_outputs = true};
  media::Decoding decoding;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const DecodePicture&) const = default;
};

// A 16-bit WAV file in a scalar string gives int16 [samples, channels], and the int32 samples a second.
struct DecodeWave {
  static constexpr std::string_view name = "DecodeWave";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const DecodeWave&) const = default;
};

// The bytes of strings, on a new last uint8 axis. With a length, strings are cut to it or padded with zeros. Without,
// they must have one length.
struct StringBytes {
  static constexpr std::string_view name = "StringBytes";
  static constexpr OpTraits traits{.makes_outputs = true};
  std::optional<int64_t> length;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const StringBytes&) const = default;
};

// Decodes either alphabet, or encodes in the URL-safe one.
struct Base64 {
  static constexpr std::string_view name = "Base64";
  bool encodes = false;
  bool pads = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Base64&) const = default;
};

// The fields of lines of CSV, on a new last axis.
struct SplitCsv {
  static constexpr std::string_view name = "SplitCsv";
  int64_t count = 0;
  bool allows_more = false;  // Fields after the first `count` are dropped, instead of being an error.
  char delimiter = ',';
  bool has_quotes = true;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const SplitCsv&) const = default;
};

}  // namespace inferry
