#pragma once

#include "graph/op.h"

namespace inferry {

// For shape rules: the sizes of an input that must be strings.
const Dims& string_dims(const Infer& in, int index = 0);

// Appends each string of the second input to that of the first, broadcast together.
struct StringJoin {
  static constexpr std::string_view name = "StringJoin";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const StringJoin&) const = default;
};

// Gives the pieces of each string on a new last axis, padded with empty strings, and their int64 number.
struct StringSplit {
  static constexpr std::string_view name = "StringSplit";
  static constexpr OpTraits traits{.makes_outputs = true};
  std::string delimiter;  // If empty, runs of white space divide, and no piece is empty.
  int64_t most_splits = INT64_MAX;
  bool keeps_rest = false;   // What follows the last split on white space is a piece untrimmed, even if empty.
  bool on_any_byte = false;  // Each byte of the delimiter divides. If it has none, each byte is a piece.
  bool skip_empty = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const StringSplit&) const = default;
};

// Maps each character of UTF-8 strings to upper or lower case. Bytes that are not UTF-8 stay.
struct ChangeCase {
  static constexpr std::string_view name = "ChangeCase";
  bool upper = false;
  bool ascii_only = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ChangeCase&) const = default;
};

}  // namespace inferry
