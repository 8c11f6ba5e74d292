#include "ops/branch_choices.h"

#include <utility>

namespace inferry {
namespace {

thread_local BranchChoices* innermost = nullptr;

}  // namespace

BranchChoices::BranchChoices(std::map<std::string, bool> by_node)
    : by_node_(std::move(by_node)), outer_(std::exchange(innermost, this)) {}

BranchChoices::~BranchChoices() { innermost = outer_; }

std::optional<bool> BranchChoices::chosen_for(const std::string& node) {
  if (innermost == nullptr) return std::nullopt;
  const auto found = innermost->by_node_.find(node);
  return found == innermost->by_node_.end() ? std::nullopt : std::optional(found->second);
}

void BranchChoices::ask_for(const std::string& node) {
  if (innermost != nullptr && !innermost->undecided_) innermost->undecided_ = node;
}

}  // namespace inferry
