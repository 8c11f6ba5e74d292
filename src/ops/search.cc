#include "ops/search.h"

#include <bit>
#include <cmath>
#include <unordered_map>

#include "base/errors.h"
#include "base/view.h"
#include "ops/rules.h"

namespace inferry {
namespace {

using enum ElementType;

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t kNanKey = UINT64_MAX;

template <class T>
uint64_t key_of(T value) {
  if constexpr (std::is_unsigned_v<T>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(int64_t{value}) ^ kSignBit;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return kNanKey;
    const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : double{value});
    return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  } else {
    return key_of(static_cast<float>(value));
  }
}

// Numbers that compare as the elements do, so that one search serves every type.
std::span<uint64_t> sort_keys(Eval& io, const Tensor& x) {
  const std::span keys(io.scratch<uint64_t>(x.size()), static_cast<size_t>(x.size()));
  visit_type(x.type(), [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string>) {
      std::vector<std::string_view> sorted(x.data<T>(), x.data<T>() + x.size());
      std::ranges::sort(sorted);
      std::ranges::transform(x.values<T>(), keys.begin(), [&](std::string_view text) {
        return std::ranges::lower_bound(sorted, text) - sorted.begin();
      });
    } else {
      std::ranges::transform(x.values<T>(), keys.begin(), key_of<T>);
    }
  });
  return keys;
}

}  // namespace

void ArgExtreme::infer(Infer& in) const {
  require_axis(axis, in.input(0).rank());
  Dims dims = in.input(0).dims;
  if (dims[axis] == 0) throw invalid("axis {} of shape {} is empty, so it has no extreme", axis, to_string(dims));
  dims[axis] = 1;
  in.output(i64, std::move(dims));
}

void ArgExtreme::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const std::span<uint64_t> keys = sort_keys(io, x);
  if (!largest) {
    for (uint64_t& key : keys) key = key == kNanKey && is_float(x.type()) ? key : ~key;
  }
  const int64_t size = x.dim(axis);
  const int64_t inner = x.shape().count(axis + 1, x.rank());
  for (int64_t line = 0; int64_t& best : io.output().values<int64_t>()) {
    const uint64_t* first = &keys[line / inner * size * inner + line % inner];
    best = 0;
    for (int64_t at = 1; at < size; ++at) {
      if (first[at * inner] > first[best * inner] || (last_of_ties && first[at * inner] == first[best * inner]))
        best = at;
    }
    ++line;
  }
}

void TopK::infer(Infer& in) const {
  const Type& x = in.input(0);
  require_axis(axis, x.rank());
  require_element(in.input(1), i64, "k");
  require_dims(in.input(1), {}, "k");
  require_support(is_plain(x.element), name, x.element);
  const std::optional<Dims> k = in.input(1).integers();
  Dims dims = x.dims;
  dims[axis] = k ? k->front() : Dim::unknown();
  if (dims[axis].fixed().value_or(0) < 0 || (dims[axis] - x.dims[axis]).fixed().value_or(0) > 0) {
    throw invalid("k is {}, but axis {} has size {}", to_string(dims[axis]), axis, to_string(x.dims[axis]));
  }
  in.output(x.element, dims);
  in.output(i64, dims);
}

void TopK::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const std::span<uint64_t> keys = sort_keys(io, x);
  const int64_t size = x.dim(axis);
  const int64_t k = io.output().dim(axis);
  const int64_t inner = x.shape().count(axis + 1, x.rank());
  struct Entry {
    uint64_t key;
    int64_t at;
    auto operator<=>(const Entry&) const = default;
  };
  auto* entries = io.scratch<Entry>(size);
  auto* positions = io.output(1).data<int64_t>();
  const size_t bytes = size_of(x.type());
  for (int64_t line = 0; line < x.size() / size; ++line) {
    const int64_t source = line / inner * size * inner + line % inner;
    const int64_t target = line / inner * k * inner + line % inner;
    for (int64_t at = 0; at < size; ++at) {
      const uint64_t key = keys[source + at * inner];
      entries[at] = {largest ? ~key : key, at};
    }
    std::partial_sort(entries, entries + k, entries + size);
    for (int64_t rank = 0; rank < k; ++rank) {
      positions[target + rank * inner] = entries[rank].at;
      std::copy_n(static_cast<const std::byte*>(x.raw()) + (source + entries[rank].at * inner) * bytes, bytes,
                  static_cast<std::byte*>(io.output().raw()) + (target + rank * inner) * bytes);
    }
  }
}

void NonZero::infer(Infer& in) const {
  require_element(in.input(0), boolean, "the condition");
  in.output(i64, {in.input(0).rank(), Dim::unknown()});
}

void NonZero::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const int64_t count = std::ranges::count(x.values<bool>(), true);
  io.output() = Tensor(i64, {x.rank(), count});
  auto* out = io.output().data<int64_t>();
  const std::span<const bool> flags = x.values<bool>();
  Shape index = Shape::filled(x.rank(), 0);
  for (int64_t found = 0, at = 0; found < count; ++found, ++at, next_index(index, x.shape())) {
    if (!flags[at]) {
      at = std::find(flags.begin() + at, flags.end(), true) - flags.begin();
      index = index_at(at, x.shape(), x.rank());
    }
    for (int axis = 0; axis < x.rank(); ++axis) out[axis * count + found] = index[axis];
  }
}

void Unique::infer(Infer& in) const {
  require_axis(0, in.input(0).rank());
  const Dim count = Dim::unknown();
  in.output(i64, {count});
  in.output(i64, {in.input(0).dims[0]});
  in.output(i64, {count});
}

void Unique::evaluate(Eval& io) const {
  const Tensor& x = io.input(0);
  const std::span<uint64_t> keys = sort_keys(io, x);
  const int64_t width = x.shape().count(1, x.rank());
  const auto before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(keys.subspan(a * width, width), keys.subspan(b * width, width));
  };
  Tensor inverse(i64, {x.dim(0)});
  const std::span<int64_t> group_of = inverse.values<int64_t>();
  // Each distinct slice is known by its first position.
  std::map<int64_t, int64_t, decltype(before)> counts(before);
  for (int64_t row = 0; row < x.dim(0); ++row) {
    auto& [first, count] = *counts.try_emplace(row, 0).first;
    group_of[row] = first;
    ++count;
  }
  std::vector<std::pair<int64_t, int64_t>> groups(counts.begin(), counts.end());
  if (!sorted) std::ranges::sort(groups);

  io.output(0) = Tensor(i64, {std::ssize(groups)});
  io.output(2) = Tensor(i64, {std::ssize(groups)});
  auto* number_of = io.scratch<int64_t>(x.dim(0));
  for (int64_t number = 0; const auto& [first, count] : groups) {
    io.output(0).data<int64_t>()[number] = first;
    io.output(2).data<int64_t>()[number] = count;
    number_of[first] = number++;
  }
  for (int64_t& group : group_of) group = number_of[group];
  io.output(1) = std::move(inverse);
}

void Lookup::infer(Infer& in) const {
  require_element(in.input(0), in.input(1).element, "the input");
  require_rank(in.input(1), 1, "the keys");
  in.output(i64, in.input(0).dims);
}

struct Lookup::Index {
  explicit Index(Tensor tensor) : keys(std::move(tensor)) {
    visit_type(keys.type(), [&]<class T>() {
      for (int64_t position = 0; const T& key : keys.values<T>()) {
        if constexpr (std::is_same_v<T, std::string>) {
          texts[key] = position++;
        } else {
          numbers[key_of(key)] = position++;
        }
      }
    });
  }

  void find(const Tensor& x, int64_t* positions) const {
    const auto position_in = [&](const auto& map, const auto& key) {
      const auto found = map.find(key);
      return found == map.end() ? keys.size() : found->second;
    };
    visit_type(x.type(), [&]<class T>() {
      for (const T& key : x.values<T>()) {
        if constexpr (std::is_same_v<T, std::string>) {
          *positions++ = position_in(texts, key);
        } else {
          *positions++ = position_in(numbers, key_of(key));
        }
      }
    });
  }

  Tensor keys;  // Keeps the texts alive.
  std::unordered_map<std::string_view, int64_t> texts;
  std::unordered_map<uint64_t, int64_t> numbers;
};

void Lookup::evaluate(Eval& io) const {
  (index ? index : std::make_shared<const Index>(io.input(1)))->find(io.input(0), io.output().data<int64_t>());
}

Value look_up(Builder& b, Value x, Value keys) {
  const Tensor* known = b.local(keys).constant();
  return b.emit(Lookup{known != nullptr ? std::make_shared<const Lookup::Index>(*known) : nullptr}, {x, keys});
}

}  // namespace inferry
