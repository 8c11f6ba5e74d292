#include "formats/tensorflow/example.h"

#include <unordered_map>
#include <variant>

#include "base/errors.h"
#include "base/memory.h"
#include "formats/protobuf.h"
#include "ops/rules.h"

namespace inferry::tensorflow {
namespace {

using enum ElementType;
using Entries = std::unordered_map<std::string_view, std::string_view>;

constexpr uint32_t kFeaturesField = 1;
constexpr uint32_t kFeatureListsField = 2;
constexpr std::array kElementOfField{string, f32, i64};  // From field 1 of a Feature on.
constexpr const char* kRemedy = "Send serialized tf.train.Example messages with the features that the model declares.";

// The map in one field of a message. A later entry replaces an earlier one.
Entries entries_of(std::string_view message, uint32_t field, int64_t row) try {
  Entries entries;
  for (Fields outer(message); outer.next();) {
    if (outer.number() != field) continue;
    for (Fields map(outer.bytes()); map.next();) {
      if (map.number() != 1) continue;
      std::array<std::string_view, 2> pair;
      for (Fields entry(map.bytes()); entry.next();) {
        if (entry.number() == 1 || entry.number() == 2) pair[entry.number() - 1] = entry.bytes();
      }
      entries[pair[0]] = pair[1];
    }
  }
  return entries;
} catch (const Error&) {
  throw invalid("example {} cannot be parsed", row).with_remedy(kRemedy);
}

void append_values(Fields& list, std::vector<std::string>& values) { values.push_back(list.text()); }

template <class T>
void append_values(Fields& list, std::vector<T>& values) {
  list.append_to(values);
}

// The values of one feature in all the messages.
class Column {
 public:
  Column(const Feature& feature, const Tensor* fallback) : feature_(feature), fallback_(fallback) {
    if (feature.element == i64) values_ = std::vector<int64_t>();
    if (feature.element == string) values_ = std::vector<std::string>();
  }

  // Takes an encoded Feature, which is empty if the message has none.
  void add(std::string_view encoded) {
    std::visit([&](auto& values) { add_to(values, encoded); }, values_);
  }

  void append_outputs(std::vector<Tensor>& outputs) const {
    const Tensor flat = std::visit([](const auto& values) { return Tensor::vector(values); }, values_);
    if (!feature_.shape) {
      outputs.insert(outputs.end(), {flat, Tensor::vector(splits_)});
      return;
    }
    Shape shape{rows()};
    for (const int64_t size : *feature_.shape) shape.push_back(size);
    outputs.push_back(flat.reshaped(shape));
  }

 private:
  int64_t rows() const { return std::ssize(splits_) - 1; }
  Error fault(std::string_view what) const {
    return invalid("feature '{}' of example {} {}", feature_.key, rows(), what).with_remedy(kRemedy);
  }

  template <class T>
  void add_to(std::vector<T>& values, std::string_view encoded) {
    bool is_present = false;
    for (Fields kinds(encoded); kinds.next();) {
      if (kinds.number() < 1 || kinds.number() > kElementOfField.size()) continue;
      if (const ElementType found = kElementOfField[kinds.number() - 1]; found != feature_.element) {
        throw fault(fmt::format("is {}, not {}", to_string(found), to_string(feature_.element)));
      }
      is_present = true;
      for (Fields list(kinds.bytes()); list.next();) {
        if (list.number() == 1) append_values(list, values);
      }
    }
    if (feature_.shape) {
      const int64_t wanted = feature_.shape->count();
      if (!is_present && fallback_->size() == 0 && wanted > 0) throw fault("is required, but missing");
      checked_bytes(std::ssize(values) + fallback_->size(), sizeof(T));
      if (!is_present) std::ranges::copy(fallback_->values<T>(), std::back_inserter(values));
      if (const int64_t count = std::ssize(values) - splits_.back(); count != wanted) {
        throw fault(fmt::format("has {} values, not {}", count, wanted));
      }
    }
    splits_.push_back(std::ssize(values));
  }

  const Feature& feature_;
  const Tensor* fallback_;
  std::variant<std::vector<float>, std::vector<int64_t>, std::vector<std::string>> values_;
  std::vector<int64_t> splits_{0};
};

const Dim& message_count(const Infer& in) {
  require_element(in.input(0), string, "the examples");
  require_rank(in.input(0), 1, "the examples");
  return in.input(0).dims[0];
}

}  // namespace

void ParseFeatures::infer(Infer& in) const {
  const Dim& count = message_count(in);
  for (int index = 1; const Feature& feature : features) {
    require_support(std::ranges::count(kElementOfField, feature.element) > 0, name, feature.element);
    if (feature.shape) {
      require_element(in.input(index++), feature.element, "a default");
      Dims dims = to_dims(*feature.shape);
      dims.insert(dims.begin(), count);
      in.output(feature.element, std::move(dims));
    } else {
      in.output(feature.element, {Dim::unknown()});
      in.output(i64, {count + 1});
    }
  }
}

void ParseFeatures::evaluate(Eval& io) const {
  std::vector<Column> columns;
  columns.reserve(features.size());
  for (int index = 1; const Feature& feature : features)
    columns.emplace_back(feature, feature.shape ? &io.input(index++) : nullptr);
  for (int64_t row = 0; const std::string& message : io.input(0).values<std::string>()) {
    Entries entries = from_steps ? Entries() : entries_of(message, kFeaturesField, row++);
    for (size_t index = 0; index < features.size(); ++index) {
      columns[index].add(from_steps ? message : entries[features[index].key]);
    }
  }
  std::vector<Tensor> outputs;
  for (const Column& column : columns) column.append_outputs(outputs);
  for (int index = 0; Tensor & output : outputs) io.output(index++) = std::move(output);
}

void FeatureSteps::infer(Infer& in) const {
  in.output(string, {Dim::unknown()});
  in.output(i64, {message_count(in) + 1});
  in.output(boolean, {message_count(in)});
}

void FeatureSteps::evaluate(Eval& io) const {
  std::vector<std::string> steps;
  std::vector<int64_t> splits{0};
  std::vector<bool> missing;
  for (const std::string& message : io.input(0).values<std::string>()) {
    Entries entries = entries_of(message, kFeatureListsField, std::ssize(missing));
    missing.push_back(!entries.contains(key));
    for (Fields list(entries[key]); list.next();) {
      if (list.number() == 1) steps.push_back(list.text());
    }
    splits.push_back(std::ssize(steps));
  }
  io.output(0) = Tensor::vector(steps);
  io.output(1) = Tensor::vector(splits);
  io.output(2) = Tensor::vector(missing);
}

}  // namespace inferry::tensorflow
