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

// In pixels of the upright picture that was given, from its top left corner.
struct PixelBox {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

struct Detection : ClassScore {
  PixelBox box;
};

// The likeliest comes first.
using Detections = std::vector<Detection>;

struct ClassArea {
  int64_t index = 0;
  std::string label;
  int64_t pixels = 0;
};

struct Segmentation {
  Tensor mask;                     // Each pixel's class, as uint8 of the picture's [height, width].
  std::vector<ClassArea> classes;  // Those that the mask has, the largest first.
};

struct Tag : ClassScore {
  std::string text;
  // The place in the text that was given, counted in Unicode code points. `end` is one past the last.
  int64_t start = 0;
  int64_t end = 0;
};

using Tags = std::vector<Tag>;

// What a pipeline makes of one output. An embedding is a Tensor, as is an output without a step.
using Answer = std::variant<Tensor, Classification, Detections, Segmentation, Tags>;

// By output name.
using Answers = std::map<std::string, Answer, std::less<>>;

// A picture is the bytes of its file. A text is UTF-8.
enum class ItemKind { picture, text };

// The bytes of one item, by input name.
using Items = std::map<std::string, std::string_view, std::less<>>;

}  // namespace inferry
