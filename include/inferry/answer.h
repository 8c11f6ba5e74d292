#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "inferry/tensor.h"

namespace inferry {

struct ClassScore {
  int64_t index = 0;
  std::string label;
  float score = 0;
};

// The likeliest class comes first.
using Classification = std::vector<ClassScore>;

// What a pipeline makes of one output: a Tensor if it has no step for it.
using Answer = std::variant<Tensor, Classification>;

// By output name.
using Answers = std::map<std::string, Answer, std::less<>>;

// The bytes of one item, such as a picture's file, by input name.
using Items = std::map<std::string, std::string_view, std::less<>>;

}  // namespace inferry
