#include "pipeline/embed.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.h"
#include "ops/numbers.h"
#include "pipeline/numbers.h"

namespace inferry::pipeline {
namespace {

enum class Pool { mean, max, first, last };

// An output as a vector for each position: a token, a patch or a cell.
struct Vectors {
  int64_t positions = 1;
  int64_t features = 0;
  bool features_last = true;
};

class EmbedStep {
 public:
  EmbedStep(const Setting& setting, const Port& port, const Scope& scope)
      : output_(port.name), normalises_(setting.flag_or("normalize", false)) {
    if (const Setting* pool = setting.find("pool"))
      pool_ = static_cast<Pool>(pool->choice({"mean", "max", "first", "last"}));
    if (const Setting* layout = setting.find("layout")) features_last_ = layout->choice({"nchw", "nhwc"}) == 1;
    const bool only_text =
        std::ranges::all_of(scope.item_kinds, [](const auto& input) { return input.second == ItemKind::text; });
    // An output of lower rank has been pooled already.
    const bool may_have_tokens =
        !port.shape || port.shape->rank() > 2 || (port.shape->rank() == 2 && (*port.shape)[0] != 1);
    if (setting.find("from") != nullptr || (only_text && may_have_tokens))
      text_ = scope.source(setting, ItemKind::text).name;
    if (port.shape) setting.blaming([&] { check_layout(*port.shape); });
  }

  Answer operator()(const TensorMap& outputs, const Inputs& inputs) const {
    const Tensor numbers = as_type<float>(outputs.at(output_));
    const Vectors vectors = vectors_of(numbers.shape());
    const std::vector<int64_t> positions = positions_to_pool(vectors.positions, inputs);
    const int64_t feature_step = vectors.features_last ? 1 : vectors.positions;
    std::vector<double> pooled(static_cast<size_t>(vectors.features),
                               pool_ == Pool::max && !positions.empty() ? -INFINITY : 0);
    for (const int64_t position : positions) {
      const float* feature = numbers.data<float>() + position * (vectors.features_last ? vectors.features : 1);
      for (int64_t at = 0; double& value : pooled) {
        const double number = feature[at++ * feature_step];
        value = pool_ == Pool::max ? larger(value, number) : value + number;
      }
    }
    double divisor = pool_ == Pool::mean ? static_cast<double>(positions.size()) : 1;
    if (normalises_) divisor = std::sqrt(std::inner_product(pooled.begin(), pooled.end(), pooled.begin(), 0.0));
    Tensor embedding(ElementType::f32, {vectors.features});
    std::ranges::transform(pooled, embedding.data<float>(),
                           [&](double value) { return static_cast<float>(divisor == 0 ? 0 : value / divisor); });
    return embedding;
  }

 private:
  static int64_t long_axes(const Shape& shape) {
    return std::ranges::count_if(shape, [](int64_t size) { return size > 1; });
  }

  void check_layout(const Shape& shape) const {
    if (features_last_ || shape.rank() < 4 || long_axes(shape) < 2) return;
    throw invalid("shape {} does not show where its features are", to_string(shape))
        .with_remedy("Set `layout` to 'nchw' or 'nhwc'.");
  }

  Vectors vectors_of(const Shape& shape) const {
    check_layout(shape);
    const int rank = shape.rank();
    if (rank < 2 || (long_axes(shape) < 2 && shape.count() > 0)) return {.features = shape.count()};
    if (features_last_.value_or(true)) return {shape.count(0, rank - 1), shape.back()};
    return {shape.count(2, rank), shape.count(0, 2), false};
  }

  // Padding is left out.
  std::vector<int64_t> positions_to_pool(int64_t count, const Inputs& inputs) const {
    std::vector<int64_t> positions(static_cast<size_t>(count));
    std::iota(positions.begin(), positions.end(), 0);
    const Tokens* const tokens = text_.empty() ? nullptr : std::get_if<Tokens>(&inputs.at(text_).origin);
    // A text of one position may have been split by the model itself.
    if (tokens != nullptr && tokens->positions.size() != 1 && count > 1) {
      if (std::ssize(tokens->positions) != count) {
        throw invalid("there are {} vectors for {} tokens", count, tokens->positions.size())
            .with_remedy("Embed another output.");
      }
      std::erase_if(positions, [&](int64_t at) { return tokens->positions[at].kind == Token::Kind::padding; });
    }
    if (positions.empty() || pool_ == Pool::mean || pool_ == Pool::max) return positions;
    return {pool_ == Pool::first ? positions.front() : positions.back()};
  }

  std::string output_;
  std::string text_;
  bool normalises_;
  Pool pool_ = Pool::mean;
  std::optional<bool> features_last_;
};

}  // namespace

OutputStep make_embed_step(const Setting& setting, const Port& port, Scope& scope) {
  setting.allow_keys({"pool", "normalize", "layout", "from"});
  require_numbers(setting, port);
  return EmbedStep(setting, port, scope);
}

}  // namespace inferry::pipeline
