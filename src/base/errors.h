#pragma once

#include <fmt/core.h>

#include "inferry/error.h"

namespace inferry {

// These build an Error to throw: `throw invalid("axis {} is outside rank {}", axis, rank).with_remedy("...")`.
// A cause starts in lower case and has no full stop; a remedy is a whole sentence.

// The model or the input is wrong.
template <class... Args>
Error invalid(fmt::format_string<Args...> cause, Args&&... args) {
  return {Status::invalid_argument, fmt::format(cause, std::forward<Args>(args)...)};
}

// The model may be right, but inferry cannot compute it.
template <class... Args>
Error unsupported(fmt::format_string<Args...> cause, Args&&... args) {
  return {Status::unimplemented, fmt::format(cause, std::forward<Args>(args)...)};
}

template <class... Args>
Error not_found(fmt::format_string<Args...> cause, Args&&... args) {
  return {Status::not_found, fmt::format(cause, std::forward<Args>(args)...)};
}

// A stated limit would be passed.
template <class... Args>
Error over_limit(fmt::format_string<Args...> cause, Args&&... args) {
  return {Status::resource_exhausted, fmt::format(cause, std::forward<Args>(args)...)};
}

// A fault in inferry itself.
template <class... Args>
Error internal_error(fmt::format_string<Args...> cause, Args&&... args) {
  return {Status::internal, fmt::format(cause, std::forward<Args>(args)...)};
}

// As "'a', 'b'", for messages that list what exists. `name_of` gives an item's name.
template <class Items, class NameOf>
std::string quoted_names(const Items& items, NameOf name_of) {
  std::string text;
  for (const auto& item : items) text += fmt::format("{}'{}'", text.empty() ? "" : ", ", name_of(item));
  return text;
}

}  // namespace inferry
