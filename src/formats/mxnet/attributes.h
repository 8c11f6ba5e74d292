#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inferry/element_type.h"

namespace inferry::mxnet {

struct Attribute {
  std::string text;      // As Python printed it: "(3, 3)", "64L", "True", "None".
  bool is_note = false;  // It does not change what the op computes.
};

using AttributeMap = std::map<std::string, Attribute, std::less<>>;

// Reads a node's attributes, and remembers which. "None" is the same as absent. One without a fallback is required.
class Attributes {
 public:
  explicit Attributes(const AttributeMap& all) : all_(all) {}

  bool has(std::string_view name) { return find(name) != nullptr; }
  // For the few ops that tell None from their default.
  bool is_none(std::string_view name) { return !has(name) && all_.contains(name); }
  void ignore(std::initializer_list<std::string_view> names);
  std::string text(std::string_view name, const char* fallback = nullptr);
  bool flag(std::string_view name, bool fallback = false);
  double number(std::string_view name, std::optional<double> fallback = {});
  float real(std::string_view name, std::optional<float> fallback = {});
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  // A number of things, at least 1 and small enough to multiply by another.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {});
  int axis(std::string_view name, int rank, std::optional<int64_t> fallback = {});
  // By name or by MXNet's number.
  ElementType element_type(std::string_view name, std::optional<ElementType> fallback = {});

  // Tuples. A bare number is a tuple of one, and an empty tuple gives the fallback.
  std::vector<int64_t> integers(std::string_view name, std::vector<int64_t> fallback = {});
  std::vector<float> reals(std::string_view name, std::vector<float> fallback = {});
  std::vector<std::optional<int64_t>> optional_integers(std::string_view name);
  // One for each of `rank` axes, each small enough to multiply by another.
  std::vector<int64_t> per_axis(std::string_view name, int rank, std::optional<int64_t> fallback = {});

  // What a word stands for. The first option is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<const char*, T>> options) {
    const std::string chosen = text(name, options.begin()->first);
    for (const auto& [spelling, meaning] : options) {
      if (chosen == spelling) return meaning;
    }
    refuse_value(name);
  }
  [[noreturn]] void refuse_value(std::string_view name);

  // Throws if an attribute that matters was not read. As in MXNet, an op that takes none ignores them all.
  void require_all_read() const;

 private:
  const std::string* find(std::string_view name);
  std::vector<std::optional<double>> tuple(std::string_view name);

  const AttributeMap& all_;
  std::set<const Attribute*> read_;
  bool takes_any_ = false;
};

}  // namespace inferry::mxnet
