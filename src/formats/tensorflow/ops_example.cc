#include <utility>

#include "formats/tensorflow/example.h"
#include "formats/tensorflow/sparse.h"

namespace inferry::tensorflow {
namespace {

using Keys = std::vector<std::string>;

// The keys of the features that are wanted in each form.
struct Wanted {
  Keys sparse;
  Keys dense;
  Keys ragged;
};

Keys keys_input(Builder& b, TfNode& n, int first, int64_t count = 1) {
  Keys keys;
  for (const Value input : n.inputs(first, static_cast<int>(count))) {
    if (std::ranges::count(input.dims(), Dim(0)) > 0) continue;
    std::ranges::copy(b.require_constant(input, "the features' keys").values<std::string>(), std::back_inserter(keys));
  }
  return keys;
}

template <class List>
List one_for_each(List list, const Keys& keys) {
  if (list.size() != keys.size()) throw invalid("it has {} types or shapes for {} features", list.size(), keys.size());
  return list;
}

Shape dense_shape(const std::optional<Shape>& shape, int first_fixed) {
  if (!shape || std::any_of(shape->begin() + std::min(first_fixed, shape->rank()), shape->end(),
                            [](int64_t size) { return size < 0; })) {
    throw invalid("a dense feature's shape is not known");
  }
  return *shape;
}

// Parses examples, or the contexts or the feature lists of sequence examples. The attributes' names have a prefix.
// A single message in a scalar gives outputs without the batch axis.
class Parser {
 public:
  Parser(Builder& b, TfNode& n, std::string prefix, Wanted wanted)
      : b_(b),
        n_(n),
        prefix_(std::move(prefix)),
        wanted_(std::move(wanted)),
        is_single_(n.input_of_rank(0, 0, 1).rank() == 0),
        messages_(with_rank(b, n.input(0), 1)) {}

  // Gives the sparse tensors, the dense ones, and the ragged ones' values and splits.
  Values features(int first_default) {
    ParseFeatures op;
    Values inputs{messages_};
    const Values defaults = n_.inputs(first_default, static_cast<int>(wanted_.dense.size()));
    const auto shapes = one_for_each(n_.shapes(prefix_ + "dense_shapes"), wanted_.dense);
    for (size_t i = 0; const ElementType type : types("sparse_types", wanted_.sparse))
      op.features.push_back({wanted_.sparse[i++], type});
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Shape shape = dense_shape(shapes[i], 1);
      const bool varies = shape.rank() > 0 && shape[0] < 0;
      op.features.push_back({wanted_.dense[i], defaults[i].element(), varies ? std::nullopt : shapes[i]});
      if (!varies) inputs.push_back(defaults[i]);
    }
    for (size_t i = 0; const ElementType type : types("ragged_value_types", wanted_.ragged))
      op.features.push_back({wanted_.ragged[i++], type});
    const Values parsed = op.features.empty() ? Values() : b_.emit_all(op, inputs);

    auto next = parsed.begin();
    std::vector<Sparse> sparse;
    for (; sparse.size() < wanted_.sparse.size(); next += 2) sparse.push_back(sparse_of(next[0], {next[1]}));
    Values outputs = by_part(sparse);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const bool varies = !op.features[sparse.size() + i].shape;
      outputs.push_back(unbatched(varies ? padded_items(next[0], next[1], *shapes[i], defaults[i]) : next[0]));
      next += varies ? 2 : 1;
    }
    Values splits;
    for (const ElementType type : types("ragged_split_types", wanted_.ragged)) {
      outputs.push_back(*next++);
      splits.push_back(cast(b_, *next++, type));
    }
    outputs.insert(outputs.end(), splits.begin(), splits.end());
    return outputs;
  }

  // Gives the sparse tensors, the dense ones, their lengths, and the ragged ones' values, outer and inner splits.
  // `optional` has a boolean for each dense list.
  Values feature_lists(Value optional) {
    std::vector<Sparse> sparse;
    for (const ElementType type : types("sparse_types", wanted_.sparse)) {
      const List list = list_of({wanted_.sparse[sparse.size()], type});
      sparse.push_back(sparse_of(list.parsed[0], {list.splits, list.parsed[1]}));
    }
    std::array<Values, 6> groups{by_part(sparse)};
    const auto shapes = one_for_each(n_.shapes(prefix_ + "dense_shapes"), wanted_.dense);
    for (int64_t i = 0; const ElementType type : types("dense_types", wanted_.dense)) {
      const List list = list_of({wanted_.dense[i], type, dense_shape(shapes[i], 0)});
      const Value splits = unless(b_, list.splits, both(b_, list.missing, inverted(b_, pick(b_, optional, 0, i))),
                                  fmt::format("feature list '{}' is required, but missing", wanted_.dense[i]));
      groups[1].push_back(unbatched(padded(list.parsed[0], splits, zero(b_, type))));
      groups[2].push_back(unbatched(lengths_from_splits(b_, splits)));
      ++i;
    }
    const auto split_types = types("ragged_split_types", wanted_.ragged);
    for (size_t i = 0; const ElementType type : types("ragged_value_types", wanted_.ragged)) {
      const List list = list_of({wanted_.ragged[i], type});
      groups[3].push_back(list.parsed[0]);
      groups[4].push_back(cast(b_, list.splits, split_types[i]));
      groups[5].push_back(cast(b_, list.parsed[1], split_types[i++]));
    }
    Values outputs;
    for (const Values& group : groups) outputs.insert(outputs.end(), group.begin(), group.end());
    return outputs;
  }

 private:
  struct List {
    Values parsed;  // From the steps of all the messages.
    Value splits;
    Value missing;
  };

  List list_of(const Feature& feature) {
    const Values steps = b_.emit_all(FeatureSteps{feature.key}, {messages_});
    Values inputs{steps[0]};
    if (feature.shape) inputs.push_back(b_.constant(Tensor(feature.element, {0})));
    return {b_.emit_all(ParseFeatures{{feature}, true}, inputs), steps[1], steps[2]};
  }

  std::vector<ElementType> types(const char* name, const Keys& keys) {
    return one_for_each(n_.types(prefix_ + name), keys);
  }

  Value unbatched(Value x) { return is_single_ ? squeeze(b_, x, {0}) : x; }

  Sparse sparse_of(Value values, const Values& nested_splits) {
    const Sparse x = sparse_from_ragged(b_, values, nested_splits);
    return is_single_ ? Sparse{slice(b_, x.indices, 1, 1, INT64_MAX), x.values, slice(b_, x.shape, 0, 1, INT64_MAX)}
                      : x;
  }

  Value padded(Value items, Value splits, Value fill) {
    return ragged_to_dense(b_, items, {splits}, {size_of(b_, messages_, 0), longest_row(b_, splits)}, fill);
  }

  // A shape that starts with -1 cuts the values into items of the rest of it.
  Value padded_items(Value values, Value splits, const Shape& shape, Value fill) {
    const Value size = integer(b_, std::max<int64_t>(shape.count(1, shape.rank()), 1));
    splits = unless(b_, splits, inverted(b_, is_zero(b_, binary(b_, BinaryKind::mod, splits, size))),
                    "a feature's values do not fill whole items");
    return padded(reshape(b_, values, Integers(shape.begin(), shape.end())), div(b_, splits, size),
                  reshape(b_, fill, Integers{}));
  }

  Builder& b_;
  TfNode& n_;
  std::string prefix_;
  Wanted wanted_;
  bool is_single_;
  Value messages_;
};

// Reads, from input `next` on, as many keys as an attribute says.
Keys counted_keys(Builder& b, TfNode& n, int& next, const char* attribute) {
  const int64_t count = count_attribute(n, attribute, 0, 0);
  if (count > n.input_count()) throw invalid("it has too few inputs for {} keys", count);
  return keys_input(b, n, std::exchange(next, next + static_cast<int>(count)), count);
}

Values parse_example(Builder& b, TfNode& n) {
  int next = 2;
  const Wanted wanted{counted_keys(b, n, next, "Nsparse"), counted_keys(b, n, next, "Ndense")};
  return Parser(b, n, "", wanted).features(next);
}

Values parse_example_v2(Builder& b, TfNode& n) {
  n.ignore("num_sparse");
  return Parser(b, n, "", {keys_input(b, n, 2), keys_input(b, n, 3), keys_input(b, n, 4)}).features(5);
}

Values parse_single_example(Builder& b, TfNode& n) {
  n.ignore("num_sparse");
  return Parser(b, n, "", {n.texts("sparse_keys"), n.texts("dense_keys")}).features(1);
}

Values parse_sequences(Builder& b, TfNode& n, const Wanted& context, int first_default, const Wanted& lists,
                       Value optional) {
  Values outputs = Parser(b, n, "context_", context).features(first_default);
  std::ranges::copy(Parser(b, n, "feature_list_", lists).feature_lists(optional), std::back_inserter(outputs));
  return outputs;
}

// Whether each of the keys is among those listed.
Value listed(Builder& b, const Keys& keys, const Keys& list) {
  std::vector<bool> flags;
  for (const std::string& key : keys) flags.push_back(std::ranges::count(list, key) > 0);
  return b.constant(Tensor::vector(flags));
}

Values parse_sequence_example(Builder& b, TfNode& n) {
  for (const char* count : {"Ncontext_sparse", "Ncontext_dense", "Nfeature_list_sparse", "Nfeature_list_dense"})
    n.ignore(count);
  const Wanted lists{n.texts("feature_list_sparse_keys"), n.texts("feature_list_dense_keys")};
  return parse_sequences(b, n, {n.texts("context_sparse_keys"), n.texts("context_dense_keys")}, 2, lists,
                         listed(b, lists.dense, n.texts("feature_list_dense_missing_assumed_empty")));
}

Values parse_sequence_example_v2(Builder& b, TfNode& n) {
  for (const char* count : {"Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"}) n.ignore(count);
  return parse_sequences(b, n, {keys_input(b, n, 2), keys_input(b, n, 3), keys_input(b, n, 4)}, 9,
                         {keys_input(b, n, 5), keys_input(b, n, 6), keys_input(b, n, 7)}, n.input(8));
}

Values parse_single_sequence_example(Builder& b, TfNode& n) {
  int next = 2;
  const Wanted context{counted_keys(b, n, next, "Ncontext_sparse"), counted_keys(b, n, next, "Ncontext_dense")};
  const Wanted lists{counted_keys(b, n, next, "Nfeature_list_sparse"), counted_keys(b, n, next, "Nfeature_list_dense")};
  return parse_sequences(b, n, context, next, lists, listed(b, lists.dense, keys_input(b, n, 1)));
}

constexpr auto kRules = std::to_array<Rule>({
    {"ParseExample", parse_example},
    {"ParseExampleV2", parse_example_v2},
    {"ParseSequenceExample", parse_sequence_example},
    {"ParseSequenceExampleV2", parse_sequence_example_v2},
    {"ParseSingleExample", parse_single_example},
    {"ParseSingleSequenceExample", parse_single_sequence_example},
});

}  // namespace

Rules example_rules() { return kRules; }

}  // namespace inferry::tensorflow
