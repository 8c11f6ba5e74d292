#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "inferry/answer.h"
#include "inferry/error.h"

namespace inferry::cli {

// What `run` is asked to put through a pipeline.
struct ItemArguments {
  std::vector<std::string> paths;  // Files and folders. "-" is the standard input.
  std::vector<std::string> texts;
  std::string drawing;  // Where to save the picture with its answers drawn on it.
};

struct Item {
  std::string bytes;
  std::optional<Error> failure;  // Why it could not be read.
  std::string file;              // Empty for --text.
  size_t line = 0;               // Counts from 1 in a text file.
  bool from_folder = false;
  double progress = 0;  // The share of all the work that ends with this item.
};

// Gives the items in order, a batch at a time. A picture is a file, and a text is a line that is not blank. A folder
// stands for the files in and below it that are not hidden, sorted by name.
void for_each_batch(const ItemArguments& arguments, ItemKind kind, FunctionRef<void(const std::vector<Item>&)> take);

}  // namespace inferry::cli
