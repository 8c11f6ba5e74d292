#pragma once

#include <optional>
#include <string_view>

#include "inferry/element_type.h"

namespace inferry::openvino {

// IR spells a type one way in a layer's attributes ("f32"), and another on its ports ("FP32"). These throw for a list.
std::string_view name_of(ElementType type);
std::string_view precision_of(ElementType type);

// The type that either spelling stands for, in any letter case.
std::optional<ElementType> type_named(std::string_view name);

// As on OpenVINO's CPU device, 16-bit floats are float32 between a model's inputs and its outputs.
constexpr ElementType computed_as(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16 ? ElementType::f32 : type;
}

}  // namespace inferry::openvino
