#pragma once

#include "base/setting.h"
#include "media/text/vocabulary_file.h"

namespace inferry::pipeline {

// What the keys of a `text` step say, apart from its lengths, which depend on the model.
struct TextSettings {
  media::Tokenizer tokenizer;
  media::Framing framing;
  bool keeps_text_whole = false;

  static TextSettings read(const Setting& step);
};

}  // namespace inferry::pipeline
