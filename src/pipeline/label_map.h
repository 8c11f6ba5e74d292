#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace inferry::pipeline {

// The names in a label map of TensorFlow's detection API, by id: `item { id: 1 name: 'cat' }`, over and over.
// An item's display_name wins over its name.
std::map<int64_t, std::string> parse_label_map(std::string_view text);

}  // namespace inferry::pipeline
