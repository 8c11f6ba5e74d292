#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "media/text/trie.h"

// jieba's two kinds of word list. Each line has a word, a frequency and a part of speech, which is of no use here.
namespace inferry::media {

struct JiebaDictionary {
  Trie frequencies;
  int64_t total = 0;

  // Every word must have its frequency.
  static JiebaDictionary read(const std::filesystem::path& file);
};

struct UserWord {
  std::string word;  // It may hold spaces.
  std::optional<int64_t> frequency;
};

std::vector<UserWord> read_user_dictionary(const std::filesystem::path& file);

}  // namespace inferry::media
