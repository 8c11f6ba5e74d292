#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "inferry/export.h"

namespace inferry {

// The sizes of a tensor's dimensions, held inline so that copying one never allocates.
class INFERRY_API Shape {
 public:
  static constexpr int kMaxRank = 12;
  using value_type = int64_t;
  using const_iterator = const int64_t*;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  Shape(const std::vector<int64_t>& sizes) : Shape(std::span<const int64_t>(sizes)) {}
  explicit Shape(std::span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  static Shape filled(int rank, int64_t size);

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  int64_t back() const { return sizes_[rank_ - 1]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }
  void push_back(int64_t size) {
    if (rank_ == kMaxRank) refuse_rank();
    sizes_[rank_++] = size;
  }

  // The product of the sizes on axes [first, last). Throws if a size is negative or the product overflows.
  int64_t count(int first, int last) const;
  int64_t count() const { return count(0, rank_); }

  friend bool operator==(const Shape& a, const Shape& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  [[noreturn]] static void refuse_rank();

  std::array<int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

// As "[2, 3]"; a negative size prints as "?".
INFERRY_API std::string to_string(const Shape& shape);

}  // namespace inferry
