#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text_lines.h"
#include "formats/mxnet/mxnet.h"
#include "formats/mxnet/params.h"

namespace inferry::mxnet {

namespace fs = std::filesystem;

bool starts_like_model(std::string_view head) {
  constexpr size_t kLookedAt = 64;
  std::string text(without_byte_order_mark(head).substr(0, kLookedAt));
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  // MXNet puts the nodes first, and tools that edit a symbol may not.
  const auto is_first = [&](std::string_view key) { return text.starts_with(fmt::format("{{\"{}\":", key)); };
  return std::ranges::any_of(std::array{"nodes", "arg_nodes", "attrs", "heads", "node_row_ptr"}, is_first);
}

bool starts_like_weights(std::string_view head) { return head.starts_with(kParamsSignature); }

std::optional<fs::path> symbol_of_prefix(const fs::path& prefix) {
  fs::path symbol = prefix.string().append(kSymbolEnding);
  std::error_code ignored;
  return fs::exists(symbol, ignored) ? std::optional(std::move(symbol)) : std::nullopt;
}

}  // namespace inferry::mxnet
