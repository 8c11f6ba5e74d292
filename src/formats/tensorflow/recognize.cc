#include "formats/tensorflow/tensorflow.h"

namespace inferry::tensorflow {

bool starts_like_model(std::string_view head) {
  const auto after_length = [&](size_t at) {
    while (at < head.size() && static_cast<unsigned char>(head[at]) >= 0x80) ++at;
    return at + 1;
  };
  // ONNX's IR version 1 starts as a SavedModel does, but with its producer's short name where that has a graph.
  if (head.starts_with(kSavedModelStart)) {
    const size_t content = after_length(kSavedModelStart.size());
    return content > kSavedModelStart.size() + 1 || content >= head.size() || head[content] == '\x0a';
  }
  // A node, or what a meta graph says of itself, and the tag of a string or a message within it.
  constexpr std::string_view kTags = "\x0a\x12\x1a\x22\x2a";
  const size_t content = after_length(1);
  return head.starts_with('\x0a') && (content >= head.size() || kTags.find(head[content]) != std::string_view::npos);
}

}  // namespace inferry::tensorflow
