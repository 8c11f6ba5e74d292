#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "graph/source.h"

namespace inferry::mxnet {

inline constexpr std::string_view kSymbolEnding = "-symbol.json";

// Whether a file with these first bytes could be a symbol, or a .params file.
bool starts_like_model(std::string_view head);
bool starts_like_weights(std::string_view head);

// The symbol file of a checkpoint's prefix, if there is one.
std::optional<std::filesystem::path> symbol_of_prefix(const std::filesystem::path& prefix);

// Unless `weights` names them, the weights are the latest epoch beside the symbol.
std::shared_ptr<const Source> read(const std::filesystem::path& symbol, const std::filesystem::path& weights);
// The contents of both files. A symbol that needs no weights may come without.
std::shared_ptr<const Source> read_from_memory(std::string_view symbol, std::string_view weights);
// One epoch's .params file, with the symbol beside it.
std::shared_ptr<const Source> read_epoch(const std::filesystem::path& weights);

}  // namespace inferry::mxnet
