#include "pipeline/tag.h"

#include <algorithm>

#include "base/errors.h"
#include "media/text/unicode.h"
#include "pipeline/labels.h"
#include "pipeline/numbers.h"
#include "pipeline/scores.h"

namespace inferry::pipeline {
namespace {

enum class Grouping { tokens, words, entities };

// A label of the BIO, BIOES, BILOU or BMES scheme.
struct EntityLabel {
  std::string_view type;  // Empty outside any entity.
  bool begins = false;
  bool ends = false;

  explicit EntityLabel(std::string_view label) : type(label == "O" ? "" : label) {
    const bool marked = label.size() == 1 || (label.size() > 2 && (label[1] == '-' || label[1] == '_'));
    if (!marked || std::string_view("BIMESLU").find(label[0]) == std::string_view::npos) return;
    type = label.size() == 1 ? "word" : label.substr(2);
    begins = label[0] == 'B' || label[0] == 'S' || label[0] == 'U';
    ends = label[0] != 'B' && label[0] != 'I' && label[0] != 'M';
  }
};

// An entity's score is the mean of its words'.
Tags join_entities(const Tags& words) {
  Tags entities;
  float members = 0;
  for (const Tag& word : words) {
    const EntityLabel label(word.label);
    if (members > 0 && !label.begins && label.type == entities.back().label) {
      entities.back().end = word.end;
      entities.back().score += (word.score - entities.back().score) / ++members;
    } else if (!label.type.empty()) {
      entities.emplace_back(word).label = label.type;
      members = 1;
    }
    if (label.type.empty() || label.ends) members = 0;
  }
  return entities;
}

// The tags' places are in bytes before, and in code points after.
void quote(std::string_view text, Tags& tags) {
  int64_t byte = 0;
  int64_t characters = 0;
  const auto starts_character = [&](int64_t at) { return media::starts_character(text[at]) ? 1 : 0; };
  const auto count_to = [&](int64_t place) {
    while (byte < place) characters += starts_character(byte++);
    while (byte > place) characters -= starts_character(--byte);
    return characters;
  };
  for (Tag& tag : tags) {
    tag.text = text.substr(tag.start, tag.end - tag.start);
    tag.start = count_to(tag.start);
    tag.end = count_to(tag.end);
  }
}

class TagStep {
 public:
  TagStep(const Setting& setting, const Port& port, const Scope& scope)
      : output_(port.name), text_(scope.source(setting, ItemKind::text).name), labels_(setting), activation_(setting) {
    if (const Setting* group = setting.find("group")) {
      grouping_ = static_cast<Grouping>(group->choice({"tokens", "words", "entities"}));
      if (grouping_ == Grouping::entities) setting.require("labels");
    }
    if (port.shape && is_float(port.type) && port.shape->rank() == 3 && port.shape->back() > 1) {
      setting.blaming([&] { labels_.check(port.shape->back()); });
    }
  }

  Answer operator()(const TensorMap& outputs, const Inputs& inputs) const {
    const auto& [text, positions] = std::get<Tokens>(inputs.at(text_).origin);
    Tags tags;
    if (positions.empty()) return tags;
    const Tensor& output = outputs.at(output_);
    const std::optional<int64_t> classes = count_classes(output, std::ssize(positions));
    const Tensor numbers = as_type<double>(output);
    const auto depth = static_cast<size_t>(classes.value_or(1));
    for (size_t at = 0; at < positions.size(); ++at) {
      const Token& token = positions[at];
      if (token.kind == Token::Kind::special || token.kind == Token::Kind::padding) continue;
      // A word has the label of its first piece, on which such models are trained.
      if (token.kind != Token::Kind::continuation || grouping_ == Grouping::tokens || tags.empty()) {
        tags.push_back({choose(numbers.values<double>().subspan(at * depth, depth), classes),
                        {},
                        static_cast<int64_t>(token.start)});
      }
      tags.back().end = static_cast<int64_t>(token.end);
    }
    if (grouping_ == Grouping::entities) tags = join_entities(tags);
    quote(text, tags);
    return tags;
  }

 private:
  // Empty if the output has the classes' numbers.
  std::optional<int64_t> count_classes(const Tensor& output, int64_t positions) const {
    if (is_integer(output.type()) && output.size() == positions) return std::nullopt;
    const int64_t classes = output.rank() > 1 ? output.shape().back() : 0;
    if (classes < 2 || output.size() != positions * classes) {
      throw invalid("shape {} is not a class or a row of scores for each of {} tokens", to_string(output.shape()),
                    positions)
          .with_remedy("Tag another output.");
    }
    labels_.check(classes);
    return classes;
  }

  ClassScore choose(std::span<const double> numbers, std::optional<int64_t> classes) const {
    if (!classes) {
      const auto index = static_cast<int64_t>(std::min(numbers.front(), 0x1p62));
      return {index, labels_.name(index, classes), 1};
    }
    std::vector<double> scores(numbers.begin(), numbers.end());
    activation_.apply(scores);
    const int64_t best = std::ranges::max_element(scores) - scores.begin();
    return {best, labels_.name(best, classes), static_cast<float>(scores[best])};
  }

  std::string output_;
  std::string text_;
  Labels labels_;
  Activation activation_;
  Grouping grouping_ = Grouping::tokens;
};

}  // namespace

OutputStep make_tag_step(const Setting& setting, const Port& port, Scope& scope) {
  setting.allow_keys({"labels", "softmax", "group", "from"});
  require_numbers(setting, port);
  return TagStep(setting, port, scope);
}

}  // namespace inferry::pipeline
