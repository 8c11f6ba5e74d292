#pragma once

#include "graph/builder.h"

namespace inferry {

// Positions are int64. In sorting, NaN is above every number.

// The position of the largest or smallest element, or of a NaN, along `axis`, which keeps size 1.
struct ArgExtreme {
  static constexpr std::string_view name = "ArgExtreme";
  int axis = 0;
  bool largest = true;
  bool last_of_ties = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ArgExtreme&) const = default;
};

// (x, k) gives the k largest or smallest elements along `axis` in order, and their positions. Ties keep their order.
struct TopK {
  static constexpr std::string_view name = "TopK";
  int axis = 0;
  bool largest = true;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const TopK&) const = default;
};

// (booleans) gives [rank, count]: the index of each true element.
struct NonZero {
  static constexpr std::string_view name = "NonZero";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const NonZero&) const = default;
};

// Finds the distinct slices along the first axis. Gives the position of the first of each, which of them each slice is,
// and how many there are of each.
struct Unique {
  static constexpr std::string_view name = "Unique";
  static constexpr OpTraits traits{.makes_outputs = true};
  bool sorted = true;  // If not, they come in the order in which they first appear.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Unique&) const = default;
};

// (x, keys [n]) of one type: the position of each element among the keys (the last, if it repeats), or n.
struct Lookup {
  static constexpr std::string_view name = "Lookup";
  struct Index;
  std::shared_ptr<const Index> index;  // Of constant keys, so that a run does not read them all: see look_up().

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const Lookup&) const = default;
};

Value look_up(Builder& b, Value x, Value keys);

}  // namespace inferry
