#include "cli/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace inferry::cli {

void print_table(const Table& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) fmt::print("{:{}}", row[i], widths[i] + 2);
    fmt::print("{}\n", row.back());
  }
}

}  // namespace inferry::cli
