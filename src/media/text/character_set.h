#pragma once

#include <bitset>
#include <string>
#include <utility>
#include <vector>

#include "media/text/unicode.h"

namespace inferry::media {

// What a regular expression writes in square brackets.
class CharacterSet {
 public:
  struct Members {
    std::vector<std::pair<char32_t, char32_t>> ranges;  // With both ends.
    std::string classes;                                // The letters of \d, \D, \s, \S, \w and \W.
    bool negated = false;
  };

  // With `ascii_only`, other characters are in no class and have no case.
  CharacterSet(Members members, bool ignore_case, bool ascii_only);

  bool contains(char32_t character) const { return is_ascii(character) ? ascii_[character] : look_up(character); }

 private:
  bool look_up(char32_t character) const;
  char32_t folded(char32_t character) const;

  Members members_;
  bool ignore_case_;
  bool ascii_only_;
  std::bitset<128> ascii_;
};

}  // namespace inferry::media
