#include "cli/completion.h"

#include <fmt/core.h>

#include <algorithm>

#include "inferry/core.h"

namespace inferry::cli {
namespace {

void offer(std::string_view typed, std::string_view word, std::string_view meaning) {
  if (word.starts_with(typed)) fmt::print("{}\t{}\n", word, meaning);
}

void offer_values(std::string_view typed, const OptionGrammar& option) {
  for (const std::string& choice : option.choices) offer(typed, choice, "");
  if (option.name != "--device") return;
  for (const Device& device : Core().devices()) offer(typed, device.name, device.full_name);
}

}  // namespace

void print_completion_script(const std::string& shell) {
  fmt::print("{}", find_embedded(completion_scripts(), "inferry." + shell).value());
}

void print_completions(const std::vector<CommandGrammar>& commands, std::span<const std::string> words) {
  const std::string_view typed = words.empty() ? std::string_view() : words.back();
  if (words.size() <= 1) {
    for (const CommandGrammar& command : commands) offer(typed, command.name, command.meaning);
    return;
  }
  const auto command = std::ranges::find(commands, words.front(), &CommandGrammar::name);
  if (command == commands.end()) return;
  const auto before = std::ranges::find(command->options, words[words.size() - 2], &OptionGrammar::name);
  if (before != command->options.end() && before->takes_value) return offer_values(typed, *before);
  for (const OptionGrammar& option : command->options) {
    if (option.name.empty()) {
      offer_values(typed, option);
    } else if (typed.starts_with('-')) {
      offer(typed, option.name, option.meaning);
    }
  }
}

}  // namespace inferry::cli
