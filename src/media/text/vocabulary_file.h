#pragma once

#include <filesystem>

#include "media/text/tokenizer.h"

namespace inferry::media {

enum class SplitKind { whitespace, characters, keras, wordpiece, jieba };

// How tokens become a sequence of the length that a model takes.
struct Framing {
  std::vector<int64_t> opening_ids;  // Such as [CLS].
  std::vector<int64_t> closing_ids;
  std::optional<int64_t> padding_id;
  std::optional<int64_t> longest;
  bool pads_front = false;
  bool truncates_front = false;
};

// What a vocabulary's file says. Those of Keras and Hugging Face hold a whole tokenizer, whose `split` is then set.
struct VocabularyFile {
  Tokenizer tokenizer;
  Framing framing;
  SplitKind split_kind = SplitKind::whitespace;
  std::u32string separator = U" ";  // What the tokenizer expects between words.
  bool lowercases = false;
  bool numbered_by_place = false;

  // The form is told from the content. `first_id` is for the forms that give tokens without ids.
  static VocabularyFile read(const std::filesystem::path& file, int64_t first_id);
};

}  // namespace inferry::media
