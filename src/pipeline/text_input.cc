#include "pipeline/text_input.h"

#include <algorithm>
#include <deque>

#include "base/errors.h"
#include "media/text/unicode.h"
#include "pipeline/numbers.h"
#include "pipeline/text_settings.h"

namespace inferry::pipeline {
namespace {

constexpr int64_t kMostTokens = int64_t{1} << 20;

Error misfit(const Port& port, std::string_view wanted) {
  return invalid("input '{}' has shape {}, but this step gives {}", port.name, to_string(*port.shape), wanted);
}

// The shape of one value for one text.
Shape single_shape(const Setting& step, const Port& port) {
  if (!port.shape) return {1};
  if (std::ranges::any_of(*port.shape, [](int64_t size) { return size > 1 || size == 0; })) {
    throw step.blame(misfit(port, "one value"));
  }
  return Shape::filled(port.shape->rank(), 1);
}

// The shape of one text's sequence, whose last size is -1 if the model leaves it open.
Shape sequence_shape(const Setting& step, const Port& port) {
  Shape shape = port.shape.value_or(Shape{1, -1});
  if (shape.rank() == 2 && shape[0] < 0) shape[0] = 1;
  if ((shape.rank() != 1 && (shape.rank() != 2 || shape[0] != 1)) || shape.back() == 0 || shape.back() > kMostTokens) {
    throw step.blame(misfit(port, "[1, tokens] or [tokens]"));
  }
  return shape;
}

Shape with_length(Shape shape, int64_t length) {
  shape[shape.rank() - 1] = length;
  return shape;
}

// Up to here, a type holds every whole number.
int64_t highest_exact(ElementType type) {
  switch (type) {
    case ElementType::bf16: return 1 << 8;
    case ElementType::f16: return 1 << 11;
    case ElementType::f32: return 1 << 24;
    default: return media::kHighestId;
  }
}

void set_exactly(Tensor& tensor, int64_t position, int64_t value) {
  if (std::abs(value) > highest_exact(tensor.type()) || !set_element(tensor, position, static_cast<double>(value))) {
    throw invalid("the input is {}, which cannot hold {}", to_string(tensor.type()), value);
  }
}

// Where each character of UTF-8 starts, and then the end.
std::vector<uint32_t> character_starts(std::string_view bytes) {
  std::vector<uint32_t> starts;
  starts.reserve(bytes.size() + 1);
  for (uint32_t at = 0; at <= bytes.size(); ++at) {
    if (at == bytes.size() || media::starts_character(bytes[at])) starts.push_back(at);
  }
  return starts;
}

class TextStep {
 public:
  TextStep(const Setting& step, const Port& port) : settings_(TextSettings::read(step)), type_(port.type) {
    if (type_ != ElementType::string) {
      require_numbers(step, port);
      check_ids(step, port);
    } else if (const Setting* vocabulary = step.find("vocabulary")) {
      throw vocabulary->blame(
          invalid("input '{}' takes strings, not ids", port.name).with_remedy("Remove `vocabulary`."));
    }
    if (settings_.keeps_text_whole) {
      shape_ = single_shape(step, port);
      return;
    }
    shape_ = sequence_shape(step, port);
    read_lengths(step, port);
  }

  Input operator()(std::string_view text) const {
    const media::Framing& framing = settings_.framing;
    const std::deque<Kept> kept = tokens_of(text);
    const int64_t used = std::ssize(kept) + special_count();
    const int64_t length = std::max(used, shortest_);
    Tensor tensor(type_, settings_.keeps_text_whole ? shape_ : with_length(shape_, length));
    Tokens tokens{std::string(text)};
    tokens.positions.reserve(length);
    const auto add = [&](int64_t id, Token token, std::string_view spelling = {}) {
      const int64_t at = std::ssize(tokens.positions);
      tokens.positions.push_back(token);
      if (type_ == ElementType::string) {
        tensor.data<std::string>()[at] = spelling;
      } else {
        set_exactly(tensor, at, id);
      }
    };
    const auto pad_until = [&](int64_t end) {
      while (std::ssize(tokens.positions) < end) add(framing.padding_id.value_or(0), {Token::Kind::padding});
    };

    const std::vector<uint32_t> starts = character_starts(text);
    if (framing.pads_front) pad_until(length - used);
    for (const int64_t id : framing.opening_ids) add(id, {Token::Kind::special});
    for (const Kept& token : kept) {
      add(token.id, {token.kind, starts[token.origin.begin], starts[token.origin.end]}, token.spelling);
    }
    for (const int64_t id : framing.closing_ids) add(id, {Token::Kind::special});
    pad_until(length);
    return {std::move(tensor), std::move(tokens)};
  }

 private:
  struct Kept {
    int64_t id;
    media::Span origin;
    Token::Kind kind;
    std::string spelling;  // Only for a string input.
  };

  int64_t special_count() const {
    return std::ssize(settings_.framing.opening_ids) + std::ssize(settings_.framing.closing_ids);
  }

  void check_ids(const Setting& step, const Port& port) const {
    const auto& [tokenizer, framing, keeps_text_whole] = settings_;
    if (!tokenizer.vocabulary) {
      throw step.blame(invalid("input '{}' takes numbers", port.name).with_remedy("Name a `vocabulary`."));
    }
    std::vector<int64_t> ids = {tokenizer.highest_id(), tokenizer.unknown_id.value_or(0),
                                framing.padding_id.value_or(0)};
    ids.insert(ids.end(), framing.opening_ids.begin(), framing.opening_ids.end());
    ids.insert(ids.end(), framing.closing_ids.begin(), framing.closing_ids.end());
    Tensor trial(type_, {});
    try {
      for (const int64_t id : ids) set_exactly(trial, 0, id);
    } catch (const Error& error) {
      throw step.blame(error.with_remedy("Use the vocabulary that the model was trained with."));
    }
  }

  void read_lengths(const Setting& step, const Port& port) {
    std::optional<int64_t>& longest = settings_.framing.longest;
    const Setting* const exact = step.find("length");
    const Setting* const most = step.find("max_length");
    if (exact != nullptr && most != nullptr) throw most->blame(invalid("give `length` or `max_length`, not both"));
    const bool is_fixed = shape_.back() > 0;
    if (const Setting* given = exact != nullptr ? exact : most) {
      longest = given->integer(1, kMostTokens);
      if (is_fixed && longest != shape_.back()) {
        throw given->blame(
            invalid("'{}' is {}, but input '{}' takes {} tokens", given->key(), *longest, port.name, shape_.back())
                .with_remedy("Leave it out, to take the model's."));
      }
    }
    if (is_fixed) longest = shape_.back();
    if (is_fixed || exact != nullptr) shortest_ = *longest;
    if (longest && *longest <= special_count()) {
      throw step.blame(invalid("a length of {} leaves no room between `start` and `end`", *longest));
    }
  }

  std::deque<Kept> tokens_of(std::string_view text) const {
    const int64_t room = settings_.framing.longest.value_or(INT64_MAX) - special_count();
    std::deque<Kept> kept;
    settings_.tokenizer.run(text, [&](const media::Token& token) {
      if (std::ssize(kept) == room) {
        if (!settings_.framing.truncates_front) return;
        kept.pop_front();
      }
      if (std::ssize(kept) == kMostTokens) {
        throw over_limit("the text has more than {} tokens", kMostTokens).with_remedy("Set `max_length`.");
      }
      kept.push_back({token.id, token.origin, token.continues_word ? Token::Kind::continuation : Token::Kind::word,
                      type_ == ElementType::string ? media::to_utf8(token.characters) : ""});
    });
    return kept;
  }

  TextSettings settings_;
  ElementType type_;
  Shape shape_;
  int64_t shortest_ = 1;  // Few models take an empty sequence.
};

bool is_used(const Token& token) { return token.kind != Token::Kind::padding; }

const std::vector<Token>& positions_of(const Inputs& inputs, const std::string& name) {
  return std::get<Tokens>(inputs.at(name).origin).positions;
}

}  // namespace

ItemStep make_text_step(const Setting& setting, const Port& port) {
  // Shared, since a vocabulary cannot be copied.
  return [step = std::make_shared<const TextStep>(setting, port)](std::string_view text) { return (*step)(text); };
}

DerivedStep make_length_step(const Setting& setting, const Port& port, const Scope& scope) {
  setting.allow_keys({"from"});
  require_numbers(setting, port);
  return [source = scope.source(setting, ItemKind::text).name, type = port.type,
          shape = single_shape(setting, port)](const Inputs& inputs) {
    Tensor length(type, shape);
    set_exactly(length, 0, std::ranges::count_if(positions_of(inputs, source), is_used));
    return length;
  };
}

DerivedStep make_mask_step(const Setting& setting, const Port& port, const Scope& scope) {
  setting.allow_keys({"from"});
  if (port.type != ElementType::boolean) require_numbers(setting, port);
  const Port& source = scope.source(setting, ItemKind::text);
  const Shape shape = sequence_shape(setting, port);
  const int64_t source_length = sequence_shape(setting, source).back();
  if (shape.back() > 0 && source_length > 0 && shape.back() != source_length) {
    throw setting.blame(misfit(port, fmt::format("{} values, as many as '{}' has", source_length, source.name)));
  }
  return [name = source.name, type = port.type, shape](const Inputs& inputs) {
    const std::vector<Token>& positions = positions_of(inputs, name);
    Tensor mask(type, with_length(shape, std::ssize(positions)));
    for (int64_t at = 0; at < mask.size(); ++at) set_element(mask, at, is_used(positions[at]) ? 1 : 0);
    return mask;
  };
}

}  // namespace inferry::pipeline
