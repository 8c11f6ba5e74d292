#pragma once

#include "inferry/pipeline.h"

namespace inferry::cli {

// A picture of one grey pixel, or a text of three words, for each input of the pipeline.
inline Items trial_items(const Pipeline& pipeline) {
  using namespace std::string_view_literals;
  constexpr auto kPicture = "BM\x1e\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x01\0\x01\0\x01\0\x18\0\x80\x80\x80\0"sv;
  Items items;
  for (const std::string& name : pipeline.input_names()) {
    items[name] = pipeline.item_kind(name) == ItemKind::picture ? kPicture : "a b c"sv;
  }
  return items;
}

}  // namespace inferry::cli
