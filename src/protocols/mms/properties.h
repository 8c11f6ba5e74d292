#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace inferry::protocols::mms {

// Without the spaces around each part, or the parts that are empty.
std::vector<std::string> split_at_commas(std::string_view whole);

// A config.properties, in Java's syntax, with the environment's part in it: $$NAME$$ in a value, and MMS_KEY in place
// of a key if `enable_envvars_config` is true.
class Properties {
 public:
  Properties() = default;
  explicit Properties(const std::filesystem::path& file);

  // A key that is absent or empty gives nothing. A value of the wrong kind is an error that names its line.
  std::optional<std::string> text(const std::string& key);
  std::optional<int64_t> number(const std::string& key, int64_t least, int64_t most);
  std::optional<bool> flag(const std::string& key);

  // The keys of the file that nothing has asked for.
  std::vector<std::string> unread() const;

 private:
  struct Value {
    std::string text;
    std::string place;
  };

  void add(std::string_view line, std::string place);
  std::optional<Value> find(const std::string& key);

  std::map<std::string, Value> values_;
  std::set<std::string> read_;
  bool from_environment_ = false;
};

}  // namespace inferry::protocols::mms
