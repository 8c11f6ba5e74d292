#pragma once

#include <map>
#include <optional>
#include <string>

namespace inferry {

// An If whose branches differ in rank needs a known condition. While one of these exists, build_if() on its thread
// takes the chosen branch of each node that it names, so that a caller without inputs can try them in turn.
class BranchChoices {
 public:
  explicit BranchChoices(std::map<std::string, bool> by_node);
  BranchChoices(const BranchChoices&) = delete;
  BranchChoices& operator=(const BranchChoices&) = delete;
  ~BranchChoices();

  // The first node that needed a choice and had none.
  const std::optional<std::string>& undecided() const { return undecided_; }

  // For build_if().
  static std::optional<bool> chosen_for(const std::string& node);
  static void ask_for(const std::string& node);

 private:
  std::map<std::string, bool> by_node_;
  std::optional<std::string> undecided_;
  BranchChoices* outer_;
};

}  // namespace inferry
