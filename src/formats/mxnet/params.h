#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "inferry/tensor.h"

namespace inferry::mxnet {

inline constexpr std::string_view kParamsSignature{"\x12\x01\0\0\0\0\0\0", 8};

// The element type that MXNet means by a number.
std::optional<ElementType> element_type_of_flag(int64_t flag);

// The arrays of a .params file, dense, and by their names without "arg:" or "aux:".
TensorMap read_params(const std::filesystem::path& file);
TensorMap parse_params(std::string_view bytes);

}  // namespace inferry::mxnet
