#pragma once

#include "graph/op.h"

namespace inferry {

// The items of a list have one element type and rank. Positions are integers of one element; negative ones count from
// the end. An op that changes a list does so in place when nothing else reads it, so a loop that fills one is linear.

// A list of the inputs, which may be none.
struct ListOf {
  static constexpr std::string_view name = "ListOf";
  static constexpr OpTraits traits{.makes_outputs = true};
  ElementType element = ElementType::f32;

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListOf&) const = default;
};

// (size) gives a list of that many unset items. Reading one is an error, unless `item` has every size, which makes it
// zeros. ListConcat takes one for zeros like the items that are set.
struct ListReserve {
  static constexpr std::string_view name = "ListReserve";
  static constexpr OpTraits traits{.makes_outputs = true};
  ElementType element = ElementType::f32;
  std::optional<Shape> item;  // What the items will look like, if their rank is known. A size of -1 is open.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListReserve&) const = default;
};

// (list, size) drops items from the end, or appends unset ones.
struct ListResize {
  static constexpr std::string_view name = "ListResize";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListResize&) const = default;
};

// (list) gives an int64 scalar.
struct ListLength {
  static constexpr std::string_view name = "ListLength";

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListLength&) const = default;
};

// (list, position)
struct ListGet {
  static constexpr std::string_view name = "ListGet";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListGet&) const = default;
};

// (list, position, item) replaces an item. The position may not be negative.
struct ListSet {
  static constexpr std::string_view name = "ListSet";
  static constexpr OpTraits traits{.makes_outputs = true};
  bool grows = false;  // A position past the end appends unset items up to it.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListSet&) const = default;
};

// (list, item, position) inserts before the position; (list, item) appends.
struct ListInsert {
  static constexpr std::string_view name = "ListInsert";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListInsert&) const = default;
};

// (list, position)
struct ListErase {
  static constexpr std::string_view name = "ListErase";
  static constexpr OpTraits traits{.makes_outputs = true};

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListErase&) const = default;
};

// (list) joins the items along `axis`. An empty list gives an empty tensor.
struct ListConcat {
  static constexpr std::string_view name = "ListConcat";
  static constexpr OpTraits traits{.makes_outputs = true};
  int axis = 0;
  bool stack = false;  // `axis` is a new one.
  Shape empty_item;    // What an empty list's items are taken to look like, where their rank is not 0.
  ElementType element = ElementType::f32;  // And their type. list_concat() in compose.h fills both in.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListConcat&) const = default;
};

// (x, sizes) cuts x along `axis` into a list: a vector gives each item's size, and a scalar the size of all but the
// last.
struct ListSplit {
  static constexpr std::string_view name = "ListSplit";
  static constexpr OpTraits traits{.makes_outputs = true};
  int axis = 0;
  bool unstack = false;  // Items have size 1 on `axis`, and lose it.

  void infer(Infer& in) const;
  void evaluate(Eval& io) const;
  bool operator==(const ListSplit&) const = default;
};

}  // namespace inferry
