#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"

namespace inferry::cli {

// What completion needs to know of the grammar.
struct OptionGrammar {
  std::string name;  // With its dashes, or empty for an argument that is known by its position.
  std::string meaning;
  bool takes_value = false;
  std::vector<std::string> choices;  // Empty if the value is free.
};

struct CommandGrammar {
  std::string name;
  std::string meaning;
  std::vector<OptionGrammar> options;
};

// Those in completions/, each of which hands the words to `inferry complete`.
EmbeddedFiles completion_scripts();

void print_completion_script(const std::string& shell);

// Prints a line for each word that the last of `words` may become, with a tab before its meaning. Where a file's name
// or a free value is due, it prints nothing.
void print_completions(const std::vector<CommandGrammar>& commands, std::span<const std::string> words);

}  // namespace inferry::cli
