#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace inferry {

// A text file that cmake/Embed.cmake has compiled into the program.
struct EmbeddedFile {
  std::string_view name;  // Without its folder.
  std::string_view text;
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

inline std::optional<std::string_view> find_embedded(EmbeddedFiles files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return file.text;
  }
  return std::nullopt;
}

}  // namespace inferry
