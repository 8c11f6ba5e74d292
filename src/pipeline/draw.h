#pragma once

#include <string_view>

#include "inferry/answer.h"

namespace inferry::pipeline {

// The picture, upright or as it is stored, as a PNG file, with the answers' masks, boxes and best classes drawn on it.
std::string draw(std::string_view picture, const Answers& answers, bool upright);

}  // namespace inferry::pipeline
