#pragma once

#include "graph/op.h"

namespace re2 {
class RE2;
}

// More ops on strings. Rows of strings come as a vector and its int64 splits, as in ragged.h.
namespace inferry {

// Whether the whole of each string matches an RE2 pattern.
class RegexMatch {
 public:
  static constexpr std::string_view name = "RegexMatch";
  // Throws if the pattern is not valid.
  explicit RegexMatch(const std::string& pattern);

  const std::string& pattern() const;
  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const RegexMatch& other) const { return pattern() == other.pattern(); }

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

// Replaces matches of an RE2 pattern. \1 in the rewrite stands for the first group.
class RegexReplace {
 public:
  static constexpr std::string_view name = "RegexReplace";
  // Throws if the pattern is not valid.
  RegexReplace(const std::string& pattern, std::string rewrite, bool every_match = true);

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const RegexReplace& other) const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
  std::string rewrite_;
  bool every_match_;
};

// The int32 number of bytes or UTF-8 characters.
struct StringLength {
  static constexpr std::string_view name = "StringLength";
  bool in_characters = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const StringLength&) const = default;
};

// (strings, int64 starts, int64 lengths), broadcast together. A negative start counts from the end, and a negative
// length takes the rest.
struct Substring {
  static constexpr std::string_view name = "Substring";
  bool in_characters = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Substring&) const = default;
};

// (strings, splits) gives each row as one string.
struct JoinRows {
  static constexpr std::string_view name = "JoinRows";
  std::string separator;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const JoinRows&) const = default;
};

// (words, splits) gives each row's runs of words, one width after another, and their splits.
struct NGrams {
  static constexpr std::string_view name = "NGrams";
  static constexpr OpTraits traits{.makes_outputs = true};
  std::vector<int64_t> widths;
  std::string separator;
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width = 0;     // At each end, but less than a run's width. Negative means as many as that allows.
  bool keeps_short = false;  // A row that has words, but no run, is one run.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const NGrams&) const = default;
};

// Prints numbers as printf does, with one of the conversions d, f, e and g.
struct FormatNumbers {
  static constexpr std::string_view name = "FormatNumbers";
  char conversion = 'f';
  char flag = 0;  // None, or one of " +-0#".
  int width = 0;
  int precision = -1;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const FormatNumbers&) const = default;
};

// A tensor of strings gives the int32 code points of each, their splits, and the int64 byte at which each starts.
// Each broken sequence of UTF-8 gives -1.
struct DecodeUtf8 {
  static constexpr std::string_view name = "DecodeUtf8";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const DecodeUtf8&) const = default;
};

// Each int32 code point as a string, which is empty if there is no such character.
struct EncodeUtf8 {
  static constexpr std::string_view name = "EncodeUtf8";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const EncodeUtf8&) const = default;
};

}  // namespace inferry
