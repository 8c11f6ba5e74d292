#include <algorithm>

#include "formats/common_rules.h"
#include "formats/mxnet/rules.h"

namespace inferry::mxnet {
namespace {

// The numbers that stand for something else in a new shape. In both dialects -1 is whatever is left.
struct Codes {
  int64_t copy;
  int64_t copy_rest;
  int64_t merge_two;
  int64_t split_in_two;  // Into the next two sizes.
  std::optional<int64_t> drop;
};

constexpr Codes kClassicCodes{.copy = 0, .copy_rest = -2, .merge_two = -3, .split_in_two = -4};
constexpr Codes kNumpyCodes{.copy = -2, .copy_rest = -4, .merge_two = -5, .split_in_two = -6, .drop = -3};

Value reshape_by_codes(Builder& b, MxNode& n, Integers wanted, const Codes& codes) {
  Value x = n.input(0);
  const bool from_right = n.flag("reverse");
  if (from_right) std::ranges::reverse(wanted);
  const auto misfit = [&] {
    return invalid("shape {} cannot be reshaped to {}", to_string(x.dims()),
                   n.text(is_numpy(n) ? "newshape" : "shape"));
  };
  int taken = 0;
  const auto next_axis = [&] {
    if (taken >= x.rank()) throw misfit();
    return from_right ? x.rank() - ++taken : taken++;
  };
  const auto next_size = [&] { return size_of(b, x, next_axis()); };

  Values sizes;
  for (size_t at = 0; at < wanted.size(); ++at) {
    const int64_t code = wanted[at];
    if (code == codes.copy) {
      sizes.push_back(next_size());
    } else if (code == codes.copy_rest) {
      while (taken < x.rank()) sizes.push_back(next_size());
    } else if (code == codes.merge_two) {
      const Value first = next_size();
      sizes.push_back(mul(b, first, next_size()));
    } else if (code == codes.split_in_two) {
      if (at + 2 >= wanted.size() || std::max(wanted[at + 1], wanted[at + 2]) < 1) throw misfit();
      const Value whole = next_size();
      for (const auto& [own, other] : {std::pair(at + 1, at + 2), std::pair(at + 2, at + 1)}) {
        sizes.push_back(wanted[own] == -1 ? div(b, whole, integer(b, wanted[other])) : integer(b, wanted[own]));
      }
      at += 2;
    } else if (code == codes.drop) {
      x = require_size(b, x, next_axis(), integer(b, 1));
    } else {
      sizes.push_back(integer(b, code));
      ++taken;
    }
  }
  if (from_right) std::ranges::reverse(sizes);
  return reshape(b, x, join_sizes(b, sizes));
}

// In the oldest form, 0 is whatever is left.
Value classic_reshape(Builder& b, MxNode& n) {
  Integers target = n.integers("target_shape");
  const bool keeps_first = n.flag("keep_highest");
  if (const Integers shape = n.integers("shape"); !shape.empty()) return reshape_by_codes(b, n, shape, kClassicCodes);
  if (target.empty()) throw unsupported("a Reshape without a shape is not supported");
  n.ignore({"reverse"});
  std::ranges::replace(target, 0, -1);
  if (!keeps_first) return reshape(b, n.input(0), target);
  target.erase(target.begin());
  return reshape(b, n.input(0), join_sizes(b, {size_of(b, n.input(0), 0), integers(b, target)}));
}

Integers new_shape(MxNode& n) {
  if (n.text("order", "C") != "C") n.refuse_value("order");
  return n.integers("newshape");
}

Value reshape_like(Builder& b, MxNode& n) {
  const Value x = n.input(0);
  const Value like = n.input(1);
  const auto bound = [&](const char* name, Value of, int fallback) {
    return n.integer(name, fallback) == of.rank() ? of.rank() : n.axis(name, of.rank(), fallback);
  };
  return reshape(b, x,
                 join_sizes(b, {sizes_of(b, x, 0, bound("lhs_begin", x, 0)),
                                sizes_of(b, like, bound("rhs_begin", like, 0), bound("rhs_end", like, like.rank())),
                                sizes_of(b, x, bound("lhs_end", x, x.rank()), x.rank())}));
}

Value squeeze_axes(Builder& b, MxNode& n) { return in_style(b, n, squeezed(b, n.input(0), n.integers("axis"))); }

// Each pair is an axis and its new size.
Value broadcast_axes(Builder& b, Value x, const std::vector<std::pair<int64_t, Value>>& targets) {
  Values sizes(x.rank(), integer(b, 1));
  for (const auto& [axis, size] : targets) sizes[normalize_axis(axis, x.rank())] = size;
  return expand(b, x, join_sizes(b, sizes));
}

// A size of 0, or in NumPy's style -2, keeps the input's.
Value broadcast_to(Builder& b, MxNode& n) {
  Integers shape = n.integers("shape");
  std::ranges::replace(shape, is_numpy(n) ? -2 : 0, 1);
  return expand(b, n.input(0), integers(b, shape));
}

Value broadcast_axis(Builder& b, MxNode& n) {
  const Integers axes = n.integers("axis");
  const Integers sizes = n.per_axis("size", static_cast<int>(axes.size()));
  std::vector<std::pair<int64_t, Value>> targets;
  targets.reserve(axes.size());
  for (size_t at = 0; at < axes.size(); ++at) targets.emplace_back(axes[at], integer(b, sizes[at]));
  return broadcast_axes(b, n.input(0), targets);
}

Value broadcast_like(Builder& b, MxNode& n) {
  const Integers own = n.integers("lhs_axes");
  const Integers theirs = n.integers("rhs_axes");
  if (own.size() != theirs.size()) throw invalid("lhs_axes and rhs_axes differ in length");
  if (own.empty()) return expand(b, n.input(0), shape_of(b, n.input(1)));
  std::vector<std::pair<int64_t, Value>> targets;
  targets.reserve(own.size());
  for (size_t at = 0; at < own.size(); ++at) targets.emplace_back(own[at], size_of(b, n.input(1), theirs[at]));
  return broadcast_axes(b, n.input(0), targets);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Flatten", [](Builder& b, MxNode& n) { return merge_axes(b, n.input(0), 1, n.input(0).rank()); }},
    {"Reshape", classic_reshape},
    {"_np_reshape", [](Builder& b, MxNode& n) { return reshape(b, n.input(0), new_shape(n)); }},
    {"_np_squeeze", squeeze_axes},
    {"_npi_broadcast_to", broadcast_to},
    {"_npx_reshape", [](Builder& b, MxNode& n) { return reshape_by_codes(b, n, new_shape(n), kNumpyCodes); }},
    {"broadcast_axis", broadcast_axis},
    {"broadcast_like", broadcast_like},
    {"broadcast_to", broadcast_to},
    {"expand_dims", [](Builder& b, MxNode& n) { return unsqueeze(b, n.input(0), {n.integer("axis")}); }},
    {"reshape_like", reshape_like},
    {"shape_array", [](Builder& b, MxNode& n) { return shape_of(b, n.input(0)); }},
    {"size_array", [](Builder& b, MxNode& n) { return shape_of(b, flattened(b, n.input(0))); }},
    {"squeeze", squeeze_axes},
});

}  // namespace

Rules reshape_rules() { return kRules; }

}  // namespace inferry::mxnet
