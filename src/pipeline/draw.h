#pragma once

#include <string_view>

#include "inferry/answer.h"

namespace inferry::pipeline {

// The upright picture as a PNG file, with the answers' masks, boxes and best classes drawn on it.
std::string draw(std::string_view picture, const Answers& answers);

}  // namespace inferry::pipeline
