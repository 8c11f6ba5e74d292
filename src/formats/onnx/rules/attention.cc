#include <limits>

#include "formats/onnx/rules.h"
#include "ops/arrange.h"
#include "ops/formulas.h"
#include "ops/matmul.h"
#include "ops/scan.h"

namespace inferry::onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// [batch, steps, heads * size] as [batch, heads, steps, size].
Value split_heads(Builder& b, Value x, int64_t heads) { return move_axis(b, split_axis(b, x, 2, heads), 2, 1); }

Value merge_heads(Builder& b, Value x) { return merge_axes(b, move_axis(b, x, 1, 2), 2, 4); }

// Repeats each of x's heads, on axis 1, until it has as many as `other`.
Value with_heads_of(Builder& b, Value x, Value other) {
  if (x.dim(1) == other.dim(1)) return x;
  const Value heads = size_of(b, other, 1);
  return require_size(b, repeat(b, x, 1, div(b, heads, size_of(b, x, 1))), 1, heads);
}

// A scale of 0 stands for the usual 1 / sqrt(head size).
Value scaled_queries(Builder& b, Value queries, float scale) {
  if (scale != 0) return scaled(b, queries, scale);
  return mul(
      b, queries,
      unary(b, UnaryKind::reciprocal, unary(b, UnaryKind::sqrt, cast(b, size_of(b, queries, -1), queries.element()))));
}

// What is added to the scores, if anything. `past` is the number of cached keys.
Value attention_bias(Builder& b, OnnxNode& n, Value scores, Value past) {
  const ElementType type = scores.element();
  const Value queries = size_of(b, scores, 2);
  const Value keys = size_of(b, scores, 3);
  Value bias;
  const auto allow = [&](Value allowed) {
    return select(b, allowed, bias ? bias : zero(b, type), scalar(b, type, kMasked));
  };
  if (n.has_input(3)) {
    const Value mask = n.input_of_rank(3, 1, 4);
    bias = mask.element() == ElementType::boolean ? allow(mask) : cast(b, mask, type);
    bias = pad(b, bias, bias.rank() - 1, integer(b, 0), sub(b, keys, size_of(b, bias, -1)), scalar(b, type, kMasked));
  }
  const Value key = positions(b, keys);
  Value first_query = past;
  if (n.has_input(6)) {
    const Value lengths = with_trailing_rank(b, n.input_of_rank(6, 1, 1), 4);
    bias = allow(less(b, key, lengths));
    first_query = sub(b, lengths, queries);
  }
  const Value ahead = sub(b, key, add(b, positions(b, queries, 0, 2), first_query));
  const int64_t left = n.integer("left_window_size", -1);
  const int64_t right = n.integer("right_window_size", -1);
  if (left >= 0) bias = allow(binary(b, BinaryKind::less_equal, integer(b, -left), ahead));
  if (right >= 0) bias = allow(binary(b, BinaryKind::less_equal, ahead, integer(b, right)));
  if (n.flag("is_causal")) bias = allow(binary(b, BinaryKind::less_equal, ahead, 0));
  return bias;
}

Values attention(Builder& b, OnnxNode& n) {
  n.ignore("softmax_precision");  // Nothing here is narrower than float32.
  const int rank = n.input_of_rank(0, 3, 4).rank();
  const auto with_heads = [&](int index, const char* count) {
    n.ignore(count);
    const Value x = n.input_of_rank(index, rank, rank);
    return rank == 3 ? split_heads(b, x, n.count(count)) : x;
  };
  const Value queries = with_heads(0, "q_num_heads");
  Value keys = with_heads(1, "kv_num_heads");
  Value values = with_heads(2, "kv_num_heads");
  Value past = integer(b, 0);
  if (n.has_input(4) || n.has_input(5)) {
    keys = concat(b, {n.input(4), keys}, 2);
    values = concat(b, {n.input(5), values}, 2);
    past = size_of(b, n.input(4), 2);
  }

  const Value products = b.emit(MatMul{.transpose_b = true},
                                {scaled_queries(b, queries, n.real("scale", 0)), with_heads_of(b, keys, queries)});
  const float cap = n.real("softcap", 0);
  const Value capped = cap > 0 ? mul(b, unary(b, UnaryKind::tanh, div(b, products, cap)), cap) : products;
  const Value bias = attention_bias(b, n, capped, past);
  const Value biased = bias ? add(b, capped, bias) : capped;
  Value weights = b.emit(Softmax{.axis = 3}, {biased});
  if (bias) {
    const Value sees_nothing = binary(b, BinaryKind::equal, reduce(b, ReduceKind::max, bias, {-1}), kMasked);
    weights = select(b, sees_nothing, zero(b, weights.element()), weights);
  }
  const Value y = matmul(b, cast(b, weights, values.element()), with_heads_of(b, values, queries));
  const Values stages{products, capped, biased, weights};
  return {rank == 3 ? merge_heads(b, y) : y, keys, values, stages[n.axis("qk_matmul_output_mode", 4, 0)]};
}

Value rotary_embedding(Builder& b, OnnxNode& n) {
  const Value input = n.input_of_rank(0, 3, 4);
  n.ignore("num_heads");
  const Value x = input.rank() == 3 ? split_axis(b, input, 2, n.count("num_heads")) : input;
  const int64_t given = n.integer("rotary_embedding_dim", 0);
  const Value rotated = given > 0 ? integer(b, given) : size_of(b, x, 3);
  const Value half = div(b, rotated, 2);
  const auto table = [&](int index) {
    const Value rows = n.has_input(3) ? gather(b, n.input_of_rank(index, 2, 2), n.input_of_rank(3, 2, 2), 0)
                                      : n.input_of_rank(index, 3, 3);
    return unsqueeze(b, require_size(b, rows, 2, half), {input.rank() == 3 ? 2 : 1});
  };
  const Value cos = table(1);
  const Value sin = table(2);

  const int pair_axis = n.flag("interleaved") ? 4 : 3;
  const Values parts = split(b, x, 3, {rotated, sub(b, size_of(b, x, 3), rotated)});
  const Value pairs =
      split_axis(b, parts[0], 3, pair_axis == 4 ? Values{half, integer(b, 2)} : Values{integer(b, 2), half});
  const Value real = pick(b, pairs, pair_axis, 0);
  const Value imaginary = pick(b, pairs, pair_axis, 1);
  const Values turned{unsqueeze(b, sub(b, mul(b, cos, real), mul(b, sin, imaginary)), {pair_axis}),
                      unsqueeze(b, add(b, mul(b, sin, real), mul(b, cos, imaginary)), {pair_axis})};
  Value y = merge_axes(b, concat(b, turned, pair_axis), 3, 5);
  if (given > 0) y = concat(b, {y, parts[1]}, 3);
  return input.rank() == 3 ? merge_axes(b, y, 2, 4) : y;
}

// The state [batch, heads, key size, value size] decays, and then gains the outer product of a key and a value.
Values linear_attention(Builder& b, OnnxNode& n) {
  n.ignore("chunk_size");  // A hint about speed.
  struct Update {
    bool decays;
    bool corrects;
  };
  const auto update = n.choice<Update>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"gated", {true, false}}, {"delta", {false, true}}, {"linear", {false, false}}});
  const auto heads_of = [&](int index, int64_t count) {
    return split_heads(b, unrounded(b, n.input_of_rank(index, 3, 3)), count);
  };
  const int64_t heads = n.integer("v_num_heads", 0) != 0 ? n.count("v_num_heads") : n.count("kv_num_heads");
  const Value values = heads_of(2, heads);
  const Value keys = with_heads_of(b, heads_of(1, n.count("kv_num_heads")), values);
  Value queries = scaled_queries(b, heads_of(0, n.count("q_num_heads")), n.real("scale", 0));
  if (heads > n.count("q_num_heads")) queries = with_heads_of(b, queries, values);

  // Each has the steps in front, and is a stack of rows or of columns.
  const auto as_rows = [&](Value x) { return unsqueeze(b, move_axis(b, x, 2, 0), {3}); };
  Values sequences{split_axis(b, move_axis(b, queries, 2, 0), 2, heads), as_rows(keys), as_rows(values)};
  if (update.decays) sequences.push_back(move_axis(b, as_rows(unary(b, UnaryKind::exp, heads_of(4, heads))), 3, 4));
  if (update.corrects)
    sequences.push_back(unsqueeze(b, move_axis(b, unrounded(b, n.input_of_rank(5, 3, 3)), 1, 0), {3, 4}));
  const Value first =
      n.has_input(3) ? unrounded(b, n.input_of_rank(3, 4, 4))
                     : filled(b, values.element(), 0,
                              join_sizes(b, {sizes_of(b, values, 0, 2), size_of(b, keys, 3), size_of(b, values, 3)}));

  const bool keeps_states = n.has_output(2);
  const Values results = build_scan(
      b, {first}, sequences, keeps_states ? 2 : 1, [&](Builder& body, const Values& now, const Values& step) {
        Value state = update.decays ? mul(body, now[0], step[3]) : now[0];
        const Value value =
            update.corrects ? mul(body, step.back(), sub(body, step[2], matmul(body, step[1], state))) : step[2];
        state = add(body, state, mul(body, move_axis(body, step[1], 2, 3), value));
        Values next{state, merge_axes(body, matmul(body, step[0], state), 1, 4)};
        if (keeps_states) next.push_back(state);
        return next;
      });
  const ElementType state_type = n.input(n.has_input(3) ? 3 : 0).element();
  // With no steps, the loop cannot tell the other sizes.
  const auto batch_first = [&](Value steps, Value sizes) {
    return move_axis(b, reshape(b, steps, join_sizes(b, {size_of(b, values, 2), size_of(b, values, 0), sizes})), 0, 1);
  };
  const Value y = batch_first(results[1], mul(b, size_of(b, queries, 1), size_of(b, values, 3)));
  Values outputs{cast(b, y, n.input(0).element()), cast(b, results[0], state_type)};
  if (keeps_states) outputs.push_back(cast(b, batch_first(results[2], sizes_of(b, first, 1, 4)), state_type));
  return outputs;
}

constexpr auto kRules = std::to_array<Rule>({
    {"Attention", attention},
    {"LinearAttention", linear_attention, Halves::kept},
    {"RotaryEmbedding", rotary_embedding},
});

}  // namespace

Rules attention_rules() { return kRules; }

}  // namespace inferry::onnx
