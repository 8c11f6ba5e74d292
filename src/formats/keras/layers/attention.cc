#include <cmath>

#include "formats/keras/layers/activation.h"
#include "ops/arrange.h"
#include "ops/formulas.h"

namespace inferry::keras {
namespace {

// Either may be absent.
Value both(Builder& b, Value x, Value y) {
  if (x && y) return binary(b, BinaryKind::bit_and, x, y);
  return x ? x : y;
}

Value causal_mask(Builder& b, Value scores) {
  return binary(b, BinaryKind::less_equal, diagonal_offsets(b, scores), 0);
}

Value times_transposed(Builder& b, Value x, Value y) { return matmul(b, x, move_axis(b, y, -1, -2)); }

// Every query plus every key.
Value pair_sums(Builder& b, Value query, Value key) {
  return add(b, unsqueeze(b, query, {-2}), unsqueeze(b, key, {-3}));
}

Value sum_features(Builder& b, Value x) { return squeeze(b, reduce(b, ReduceKind::sum, x, {-1}), {-1}); }

bool uses_scale(LayerCall& n) { return n.require("use_scale").flag(false); }

Value luong_scores(Builder& b, LayerCall& n, Value query, Value key) {
  const std::string mode = n.text("score_mode", "dot");
  if (mode != "dot" && mode != "concat") n.refuse("score_mode");
  Value scores = mode == "dot" ? times_transposed(b, query, key) : pair_sums(b, query, key);
  if (uses_scale(n)) scores = mul(b, scores, n.weight({}));
  return mode == "dot" ? scores : mul(b, sum_features(b, unary(b, UnaryKind::tanh, scores)), n.weight({}));
}

Value bahdanau_scores(Builder& b, LayerCall& n, Value query, Value key) {
  const Value terms = unary(b, UnaryKind::tanh, pair_sums(b, query, key));
  return sum_features(b, uses_scale(n) ? mul(b, terms, n.weight({terms.dims().back()})) : terms);
}

template <Value (*kScores)(Builder&, LayerCall&, Value, Value)>
Flows single_head(Builder& b, LayerCall& n) {
  const Value scores = kScores(b, n, n.input(0), n.input(n.inputs().size() > 2 ? 2 : 1));
  Value mask = n.mask(1) ? unsqueeze(b, n.mask(1), {-2}) : Value{};
  const bool is_causal = n.flag("causal");
  if (n.flag("use_causal_mask") || is_causal) mask = both(b, mask, causal_mask(b, scores));
  const Value shares = masked_softmax(b, scores, mask, {-1}, n.version().at_least(3, 16));
  Value y = matmul(b, shares, n.input(1));
  if (n.mask(0)) y = select(b, unsqueeze(b, n.mask(0), {-1}), y, zero(b, y.element()));
  if (!n.flag("return_attention_scores")) return {{y, n.mask(0)}};
  return {{y, n.mask(0)}, {shares}};
}

WeightCount single_head_weights(const Json& config) {
  return {static_cast<int>(config["use_scale"].flag(false)) + static_cast<int>(config["score_mode"].text == "concat")};
}

// Multiplies the last `inputs` axes by the next weight, which turns them into `outputs`, and adds the bias.
Value project(Builder& b, LayerCall& n, Value x, int inputs, const Dims& outputs) {
  const int first = x.rank() - inputs;
  Dims dims(x.dims().begin() + first, x.dims().end());
  dims.insert(dims.end(), outputs.begin(), outputs.end());
  const Value kernel = n.weight(dims);
  Value y = matmul(b, merge_axes(b, x, first, x.rank()),
                   merge_axes(b, merge_axes(b, kernel, inputs, kernel.rank()), 0, inputs));
  if (const Value bias = n.weight_if("use_bias", outputs)) y = add(b, y, merge_axes(b, bias, 0, bias.rank()));
  return split_axis(b, y, first, {sizes_of(b, kernel, inputs, kernel.rank())});
}

class MultiHead {
 public:
  MultiHead(Builder& b, LayerCall& n) : b_(b), n_(n) {
    query_ = operand({"query", 0}, "query_mask");
    value_ = operand({"value", 1}, "value_mask");
    key_ = operand(n.has({"key", 2}) ? Key{"key", 2} : Key{"value", 1}, "key_mask");
    const int rank = query_.value.rank();
    if (rank < 3 || key_.value.rank() != rank || value_.value.rank() != rank)
      throw invalid("its inputs must have one rank, of 3 or more");
    axes_ = normalize_axes(n.has("attention_axes") ? n.integers("attention_axes") : axes_from(1, rank - 1), rank);
    if (axes_.empty() || axes_.front() == 0 || axes_.back() == rank - 1) n.refuse("attention_axes");
    // The heads come after the other axes that are not attended over.
    for (int axis = 0; axis < rank; ++axis) {
      if (!std::ranges::binary_search(axes_, axis)) order_.push_back(axis);
    }
    leading_ = static_cast<int>(order_.size());
    order_.insert(order_.end(), axes_.begin(), axes_.end());
    order_.push_back(rank);
    // From 3.8 on, Keras takes the masks off these tensors, so the layers that read them later see none.
    if (n.version().at_least(3, 8) && n.layer().type == "MultiHeadAttention") {
      n.import().unmasked.insert({query_.value, key_.value, value_.value});
    }
  }

  Flows build(int64_t heads, int64_t key_heads, int64_t key_size, int64_t value_size) const {
    if (heads % key_heads != 0) throw invalid("{} heads cannot share {} keys", heads, key_heads);
    const auto shared = [&](Value x) { return repeat(b_, x, leading_ - 1, integer(b_, heads / key_heads)); };
    const Value query = split_heads(query_.value, heads, key_size);
    const Value key = shared(split_heads(key_.value, key_heads, key_size));
    const Value value = shared(split_heads(value_.value, key_heads, value_size));
    const Value scores =
        times_transposed(b_, mul(b_, flat(query), 1 / std::sqrt(static_cast<double>(key_size))), flat(key));
    const Values query_sizes{sizes_of(b_, query, leading_, query.rank() - 1)};
    const Value unflat = split_axis(
        b_, split_axis(b_, scores, leading_ + 1, {sizes_of(b_, key, leading_, key.rank() - 1)}), leading_, query_sizes);

    // Newer Keras has two paths, which differ in a row that is all masked.
    const bool returns_scores = n_.flag("return_attention_scores");
    const bool zeroes =
        n_.version().at_least(3, 10) && (returns_scores || n_.real("dropout", 0) > 0 || query.rank() != 4);
    Value mask = mask_for(unflat);
    if (mask && axes_.size() > 1) mask = reshape(b_, expand(b_, mask, shape_of(b_, unflat)), shape_of(b_, scores));
    const Value shares = masked_softmax(b_, scores, mask, {-1}, zeroes);

    std::vector<int> inverse(order_.size());
    for (int position = 0; const int axis : order_) inverse[axis] = position++;
    const Value mixed = transpose(b_, split_axis(b_, matmul(b_, shares, flat(value)), leading_, query_sizes), inverse);
    const Dims outputs =
        n_.has("output_shape") ? to_dims(n_.integers("output_shape")) : Dims{query_.value.dims().back()};
    const Flow y{project(b_, n_, mixed, 2, outputs), query_.mask};
    return returns_scores ? Flows{y, {reshape(b_, shares, shape_of(b_, unflat))}} : Flows{y};
  }

 private:
  Flow operand(Key key, Key mask_key) const {
    const Flows given = n_.flows(n_.require(key));
    if (given.size() != 1 || !given.front().value) n_.refuse(key);
    Flow flow{cast(b_, given.front().value, n_.compute_type()),
              n_.version().at_least(2, 10) ? given.front().mask : Value{}};
    if (n_.has(mask_key)) flow.mask = cast(b_, n_.tensor(n_.find(mask_key)), ElementType::boolean);
    return flow;
  }

  Value split_heads(Value x, int64_t heads, int64_t size) const {
    return transpose(b_, project(b_, n_, x, 1, {heads, size}), order_);
  }
  Value flat(Value x) const { return merge_axes(b_, x, leading_, x.rank() - 1); }

  Value mask_for(Value scores) const {
    Value mask = query_.mask ? unsqueeze(b_, query_.mask, {-1}) : Value{};
    for (const Value attended : {value_.mask, key_.mask})
      mask = both(b_, mask, attended ? unsqueeze(b_, attended, {-2}) : attended);
    if (n_.flag("use_causal_mask")) {
      if (query_.value.rank() != 3) n_.refuse("use_causal_mask");
      mask = both(b_, mask, causal_mask(b_, scores));
    }
    if (n_.has("attention_mask"))
      mask = both(b_, mask, cast(b_, n_.tensor(n_.find("attention_mask")), ElementType::boolean));
    while (mask && mask.rank() < scores.rank()) mask = unsqueeze(b_, mask, {-2 * std::ssize(axes_) - 1});
    return mask;
  }

  Builder& b_;
  LayerCall& n_;
  Flow query_;
  Flow key_;
  Flow value_;
  std::vector<int> axes_;   // Those attended over.
  std::vector<int> order_;  // From [..., heads, size] to [leading..., attended..., size].
  int leading_ = 0;
};

Flows multi_head(Builder& b, LayerCall& n) {
  n.ignore("query_shape key_shape value_shape flash_attention");
  const int64_t heads = n.count("num_heads");
  const int64_t size = n.count("key_dim");
  return MultiHead(b, n).build(heads, heads, size, n.count("value_dim", size));
}

Flows grouped_query(Builder& b, LayerCall& n) {
  const int64_t size = n.count("head_dim");
  return MultiHead(b, n).build(n.count("num_query_heads"), n.count("num_key_value_heads"), size, size);
}

constexpr auto kRules = std::to_array<Rule>({
    {"AdditiveAttention", single_head<bahdanau_scores>, single_head_weights},
    {"Attention", single_head<luong_scores>, single_head_weights},
    {"GroupedQueryAttention GroupQueryAttention", grouped_query, kernels_and_biases<4, 4>},
    {"MultiHeadAttention", multi_head, kernels_and_biases<4, 4>},
});

}  // namespace

Rules attention_rules() { return kRules; }

}  // namespace inferry::keras
