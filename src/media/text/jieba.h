#pragma once

#include <filesystem>
#include <optional>

#include "media/text/text.h"

namespace inferry::media {

struct JiebaOptions {
  bool hmm = true;
  std::optional<std::filesystem::path> dictionary;       // jieba.set_dictionary
  std::vector<std::filesystem::path> user_dictionaries;  // jieba.load_userdict, in this order
};

// The words that jieba 0.42's `cut` gives, white space included. jieba's own data is read once in a process.
Splitter jieba_splitter(const JiebaOptions& options);

}  // namespace inferry::media
