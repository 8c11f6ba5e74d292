#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/error.h"

namespace inferry {

// A key of inferry.yaml and its value. Whatever is wrong with it is reported with its file and line.
class Setting {
 public:
  static Setting read(const std::filesystem::path& file);
  // As if `file` held `text`.
  static Setting parse(std::string text, const std::filesystem::path& file);

  const std::string& key() const { return key_; }
  const std::filesystem::path& file() const { return *file_; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_mapping() const { return kind_ == Kind::mapping; }

  // These throw if the value is of another kind.
  const std::string& text() const;
  bool flag() const;
  int64_t integer(int64_t least, int64_t most) const;
  // A finite number, or a fraction such as 1/255.
  double number() const;
  // The position of the value among `names`, in any letter case.
  size_t choice(const std::vector<std::string_view>& names) const;
  // The same, where letter case matters.
  size_t exact_choice(const std::vector<std::string_view>& names) const;
  // A list's items. Any other value counts as a list of itself.
  std::span<const Setting> items() const;
  // A mapping's entries. An empty value has none.
  std::span<const Setting> entries() const;

  // Null if the mapping has no such key.
  const Setting* find(std::string_view key) const;
  const Setting& require(std::string_view key) const;
  bool flag_or(std::string_view key, bool fallback) const;
  // Throws at any other key, naming the nearest of these.
  void allow_keys(const std::vector<std::string_view>& keys) const;

  // Points `error` at this setting.
  Error blame(const Error& error) const;
  // Returns what `work` does, and points what it throws at this setting.
  template <class Work>
  auto blaming(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw blame(error);
    }
  }

 private:
  friend class SettingReader;
  enum class Kind { empty, scalar, list, mapping };

  size_t position_of(std::string_view word, const std::vector<std::string_view>& names) const;

  std::shared_ptr<const std::filesystem::path> file_;
  int line_ = 1;
  std::string key_;
  Kind kind_ = Kind::empty;
  std::string text_;
  std::vector<Setting> children_;
};

}  // namespace inferry
