#pragma once

#include <filesystem>
#include <string>

#include "inferry/tensor.h"

namespace inferry::cli {

// Reads versions 1 to 3, in either byte order and either axis order. Unicode strings become UTF-8.
Tensor decode_npy(std::string content);
Tensor read_npy(const std::filesystem::path& path);

// The content of a .npy file. Strings become a bytes array.
std::string encode_npy(const Tensor& tensor);

// Throws unless a .npy file can hold this type.
void require_npy_type(ElementType type);

}  // namespace inferry::cli
