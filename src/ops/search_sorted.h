#pragma once

#include "graph/op.h"

namespace inferry {

// (ascending numbers [..., n], x [..., m]) gives int64 [..., m]: how many numbers of its row are below each element.
struct SearchSorted {
  static constexpr std::string_view name = "SearchSorted";
  bool or_equal = false;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const SearchSorted&) const = default;
};

}  // namespace inferry
