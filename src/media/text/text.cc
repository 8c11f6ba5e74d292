#include "media/text/text.h"

#include <algorithm>

#include "base/errors.h"
#include "media/text/unicode.h"

namespace inferry::media {
namespace {

constexpr size_t kMostRewrittenCharacters = 2 * kMostTextBytes;

}  // namespace

Text::Text(std::string_view bytes) {
  if (bytes.size() > kMostTextBytes) {
    throw over_limit("the text has {} bytes, and the limit is {}", bytes.size(), kMostTextBytes)
        .with_remedy("Send it in parts.");
  }
  from_utf8(bytes, characters_);
}

Span Text::origin(Span span) const {
  if (span.size() == 0) {
    const uint32_t place = span.begin == 0 ? 0 : origin(span.begin - 1).end;
    return {place, place};
  }
  // Rewrites may reorder characters, so the ends of the span do not tell.
  Span whole = origin(span.begin);
  for (uint32_t at = span.begin + 1; at < span.end; ++at) {
    whole = {std::min(whole.begin, origin(at).begin), std::max(whole.end, origin(at).end)};
  }
  return whole;
}

void Text::append(char32_t character, Span origin) {
  if (characters_.size() == kMostRewrittenCharacters) {
    throw over_limit("cleaning makes the text longer than {} characters", kMostRewrittenCharacters)
        .with_remedy("Send it in parts.");
  }
  characters_.push_back(character);
  origins_.push_back(origin);
}

void Text::append(const Text& source, Span span) {
  for (uint32_t at = span.begin; at < span.end; ++at) append(source[at], source.origin(at));
}

}  // namespace inferry::media
