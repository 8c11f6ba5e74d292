#pragma once

#include <string>
#include <vector>

namespace inferry::cli {

using Table = std::vector<std::vector<std::string>>;

// Prints the rows with their columns lined up.
void print_table(const Table& rows);

}  // namespace inferry::cli
