#include "media/text/trie.h"

#include <algorithm>

#include "base/errors.h"
#include "base/memory.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

constexpr size_t kMostNodes = size_t{1} << 26;

}  // namespace

Trie::Trie(std::span<const std::string_view> words) {
  size_t nodes = 0;
  std::string_view previous;
  for (const std::string_view word : words) {
    size_t shared = std::ranges::mismatch(word, previous).in1 - word.begin();
    while (shared > 0 && shared < word.size() && !starts_character(word[shared])) --shared;
    nodes += std::ranges::count_if(word.substr(shared), starts_character);
    previous = word;
  }
  if (nodes > kMostNodes) throw over_limit("the words have more than {} characters in all", kMostNodes);
  // Misses are slow in a table much fuller than this.
  const size_t count = nodes + nodes * 2 / 3 + 1;
  memory_ = allocate_pages(count * sizeof(Slot));
  slots_ = {static_cast<Slot*>(memory_.get()), count};
  std::ranges::uninitialized_fill(slots_, Slot());
}

void Trie::set(std::u32string_view word, int64_t number) {
  if (word.empty()) return;
  Node node = kRoot;
  for (const char32_t character : word) {
    const Node child = place_of(node, character);
    slots_[child].parent = node;
    slots_[child].character = character;
    if (node != kRoot) slots_[node].followers |= follower_bit(character);
    node = child;
  }
  slots_[node].number = number;
}

Trie::Node Trie::walk(std::u32string_view characters, Node from) const {
  for (size_t at = 0; at < characters.size() && from != kNowhere; ++at) from = next(from, characters[at]);
  return from;
}

std::optional<int64_t> Trie::find(std::u32string_view word) const {
  const int64_t number = number_at(walk(word));
  return number < 0 ? std::nullopt : std::optional(number);
}

std::optional<Trie::Match> Trie::longest_prefix(std::u32string_view text, Node from) const {
  std::optional<Match> longest;
  for (uint32_t at = 0; at < text.size() && from != kNowhere; ++at) {
    from = next(from, text[at]);
    if (number_at(from) >= 0) longest = {at + 1, number_at(from)};
  }
  return longest;
}

}  // namespace inferry::media
