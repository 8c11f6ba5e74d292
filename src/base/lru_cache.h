#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace inferry {

// Keeps the most recently used values within a budget of bytes. A key may have several values. Thread-safe.
template <class T>
class LruCache {
 public:
  explicit LruCache(size_t budget) : budget_(budget) {}

  // These give null if the key has no value. take() also removes the value, for the caller's sole use.
  std::shared_ptr<T> find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }
  std::shared_ptr<T> take(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : remove(found->second);
  }

  // A value larger than the whole budget is not kept.
  void insert(std::string key, std::shared_ptr<T> value, size_t bytes) {
    if (bytes > budget_) return;
    const std::scoped_lock lock(mutex_);
    while (bytes_ + bytes > budget_) remove(std::prev(entries_.end()));
    entries_.push_front({std::move(key), std::move(value), bytes});
    index_.emplace(entries_.front().key, entries_.begin());
    bytes_ += bytes;
  }

  template <class KeyTest>
  void erase_if(KeyTest matches) {
    const std::scoped_lock lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      const Position entry = next++;
      if (matches(entry->key)) remove(entry);
    }
  }

  size_t bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<T> value;
    size_t bytes;
  };
  using Position = typename std::list<Entry>::iterator;

  std::shared_ptr<T> remove(Position entry) {
    auto indexed = index_.equal_range(entry->key).first;
    while (indexed->second != entry) ++indexed;
    index_.erase(indexed);
    bytes_ -= entry->bytes;
    std::shared_ptr<T> value = std::move(entry->value);
    entries_.erase(entry);
    return value;
  }

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  // The most recent first.
  std::unordered_multimap<std::string_view, Position> index_;
  size_t bytes_ = 0;
  size_t budget_;
};

}  // namespace inferry
