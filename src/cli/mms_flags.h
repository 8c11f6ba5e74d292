#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace inferry::cli {

// The flags of MXNet Model Server's commands, read as Python's argparse does: a name may be cut short, and a list takes
// the words that follow it.
class MmsFlags {
 public:
  enum class Takes { nothing, value, list };

  struct Flag {
    const char* name;
    Takes takes = Takes::value;
  };

  // A word that is no flag's value belongs to the list, of which there may be one.
  MmsFlags(int argc, char** argv, const std::vector<Flag>& flags);

  bool has(const std::string& name) const { return values_.contains(name); }
  // The first of these that was given, or null.
  const char* first_of(std::initializer_list<const char*> names) const;

  std::string text(const std::string& name, const std::string& fallback = {}) const;
  int number(const std::string& name, int fallback, int least, int most) const;
  std::vector<std::string> list(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace inferry::cli
