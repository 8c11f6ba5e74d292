#pragma once

#include "backends/gpu/script.h"

namespace inferry::gpu {

// A tensor that has not been computed yet: elementwise arithmetic on windows of arrays. Views and further arithmetic
// only change the Formula. One kernel computes it, once something needs it in memory.
class Formula {
 public:
  Formula(const Array& array);
  // One element, which becomes an argument of the kernel.
  static Formula scalar(const Tensor& value);
  // `code` is C, with {0}, {1}... for the operands, which broadcast to `shape`. Operands are computed first if that
  // would repeat their work, or make too large a kernel.
  static Formula apply(ScriptWriter& writer, const std::string& name, const std::string& code, ElementType type,
                       const Shape& shape, std::vector<Formula> operands);

  const Shape& shape() const { return shape_; }
  ElementType element() const { return terms_.back().type; }
  // The array, if the Formula does no more than read one.
  const Array* array() const { return terms_.size() == 1 && terms_[0].array ? &*terms_[0].array : nullptr; }
  bool has_arithmetic() const { return terms_.size() > 1; }

  // The Formula of this shape that reads through `view` of each array.
  [[nodiscard]] Formula viewed(const Shape& shape, FunctionRef<Array(const Array&)> view) const;
  [[nodiscard]] Formula permute(std::span<const int> order) const;
  [[nodiscard]] Formula broadcast_to(const Shape& shape) const;
  [[nodiscard]] Formula reshape(ScriptWriter& writer, const Shape& shape) const;

  // Computes it into `target`, to whose shape it broadcasts.
  void store(ScriptWriter& writer, const Array& target) const;
  // These compute it only if they must. The first allows any strides, and the first two any way to store float32.
  Array in_memory(ScriptWriter& writer) const;
  Array dense(ScriptWriter& writer) const;
  Array dense_as(ScriptWriter& writer, ElementType type) const;
  // Always a new array.
  Array copied_as(ScriptWriter& writer, ElementType type) const;

 private:
  // An array, the bits of a scalar, or code.
  struct Term {
    ElementType type;
    std::optional<Array> array;
    uint64_t bits = 0;
    std::string name;
    std::string code;
    std::vector<int> operands;
    bool operator==(const Term&) const = default;
  };

  Formula() = default;
  int append(const Formula& other);
  int array_count() const;
  std::string code_of(const Term& term, int position, Kernel& kernel) const;

  Shape shape_;
  std::vector<Term> terms_;  // The last is the result.
};

}  // namespace inferry::gpu
