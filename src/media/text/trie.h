#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace inferry::media {

// Words with a number each. A node is a slot of one hash table, so each character of a walk costs one memory access.
class Trie {
 public:
  using Node = uint32_t;
  static constexpr Node kNowhere = std::numeric_limits<Node>::max();
  static constexpr Node kRoot = kNowhere - 1;

  // Empty, with room for these UTF-8 words and no others. Sorted words need least.
  explicit Trie(std::span<const std::string_view> words = {});
  Trie(Trie&&) = default;
  Trie& operator=(Trie&&) = default;

  bool empty() const { return slots_.size() == 1; }

  // The number must not be negative. An empty word is left out.
  void set(std::u32string_view word, int64_t number);

  // kNowhere if no word goes on in that way.
  Node next(Node from, char32_t character) const {
    if (!may_go_on(from, character)) return kNowhere;
    const Node node = place_of(from, character);
    return slots_[node].parent == kNowhere ? kNowhere : node;
  }
  // Starts to fetch what next() will need, so that the waits of several walks overlap. GCC drops the call as
  // useless unless it is inlined.
  [[gnu::always_inline]] void prefetch(Node from, char32_t character) const {
    if (may_go_on(from, character)) __builtin_prefetch(&slots_[home_of(from, character)]);
  }
  Node walk(std::u32string_view characters, Node from = kRoot) const;
  // Negative unless a word ends at this node.
  int64_t number_at(Node node) const { return node >= kRoot ? -1 : slots_[node].number; }

  std::optional<int64_t> find(std::u32string_view word) const;

  struct Match {
    uint32_t length;
    int64_t number;
  };
  // The longest word that `text` begins with, or that it completes from a node.
  std::optional<Match> longest_prefix(std::u32string_view text, Node from = kRoot) const;

 private:
  struct Slot {
    Node parent = kNowhere;
    uint32_t character : 21 = 0;
    uint32_t followers : 11 = 0;  // The follower_bit() of each child. Most walks end on this, without a search.
    int64_t number = -1;
  };

  static uint32_t follower_bit(char32_t character) { return 1U << (character % 11); }

  bool may_go_on(Node from, char32_t character) const {
    if (from >= kRoot) return from == kRoot && !empty();
    return (slots_[from].followers & follower_bit(character)) != 0;
  }

  Node home_of(Node parent, char32_t character) const {
    const uint64_t hash = (uint64_t{character} * 0x9E3779B97F4A7C15 + uint64_t{parent} * 0x6A09E667F3BCC909) >> 32;
    return static_cast<Node>(hash * slots_.size() >> 32);
  }

  // The slot of that step, or the free one where it belongs.
  Node place_of(Node parent, char32_t character) const {
    for (Node at = home_of(parent, character);; at = at + 1 == slots_.size() ? 0 : at + 1) {
      const Slot& slot = slots_[at];
      if (slot.parent == kNowhere || (slot.parent == parent && slot.character == character)) return at;
    }
  }

  std::shared_ptr<void> memory_;
  std::span<Slot> slots_;
};

}  // namespace inferry::media
