#include "ops/beam_search.h"

#include <cmath>
#include <map>
#include <set>

#include "base/errors.h"
#include "base/memory.h"
#include "ops/rules.h"

namespace inferry {
namespace {

constexpr float kNever = -INFINITY;

float log_add(float a, float b) {
  return std::min(a, b) == kNever ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

// The log probabilities of a prefix's paths that end in a blank, of those that end in its last label, and of both.
struct Odds {
  float blank = kNever;
  float label = kNever;
  float total = kNever;
};

// The search in one row, over a tree of prefixes whose root is the empty one.
class Search {
 public:
  Search(int64_t width, int64_t blank) : width_(width), blank_(blank) {}

  void step(const float* scores) {
    std::vector<int64_t> last = best(width_);
    for (const int64_t at : last) prefixes_[at].before = prefixes_[at].now;
    beam_.clear();
    for (const int64_t at : last) stay(at, scores);
    for (const int64_t at : last) {
      if (!is_good_enough(prefixes_[at].before.total)) continue;
      for (int64_t label = 0; label < blank_; ++label) grow(at, label, scores[label]);
    }
  }

  std::vector<int64_t> best(int64_t count) const {
    std::vector<int64_t> found;
    for (auto entry = beam_.rbegin(); entry != beam_.rend() && std::ssize(found) < count; ++entry)
      found.push_back(entry->second);
    return found;
  }

  float score(int64_t at) const { return prefixes_[at].now.total; }

  void append_labels(int64_t at, bool merges_repeats, std::vector<int64_t>& labels) const {
    const auto start = std::ssize(labels);
    for (; at != 0; at = prefixes_[at].parent) {
      const int64_t label = prefixes_[at].label;
      if (!merges_repeats || std::ssize(labels) == start || labels.back() != label) labels.push_back(label);
    }
    std::reverse(labels.begin() + start, labels.end());
  }

 private:
  struct Prefix {
    int64_t parent;
    int64_t label;
    Odds now;  // Never, unless it is in the beam.
    Odds before;
  };

  bool is_good_enough(float total) const {
    return total > kNever && (std::ssize(beam_) < width_ || total > beam_.begin()->first);
  }

  // A label that repeats the last one is new only after a blank.
  float odds_to_add(const Prefix& prefix, int64_t label) const {
    return label == prefix.label ? prefix.before.blank : prefix.before.total;
  }

  void stay(int64_t at, const float* scores) {
    Prefix& prefix = prefixes_[at];
    if (at != 0) {
      const Prefix& parent = prefixes_[prefix.parent];
      if (parent.now.total != kNever) prefix.now.label = log_add(prefix.now.label, odds_to_add(parent, prefix.label));
      prefix.now.label += scores[prefix.label];
    }
    prefix.now.blank = prefix.before.total + scores[blank_];
    prefix.now.total = log_add(prefix.now.blank, prefix.now.label);
    beam_.emplace(prefix.now.total, at);
  }

  void grow(int64_t parent, int64_t label, float score) {
    const float total = score + odds_to_add(prefixes_[parent], label);
    auto child = children_.find({parent, label});
    if (child != children_.end() && prefixes_[child->second].now.total != kNever) return;
    if (!is_good_enough(total)) {
      // As in TensorFlow, a prefix that has just left the beam and cannot come back does not grow either.
      if (child != children_.end()) prefixes_[child->second].before = {};
      return;
    }
    if (child == children_.end()) {
      checked_bytes(std::ssize(prefixes_), 4 * sizeof(Prefix));
      child = children_.emplace(std::pair(parent, label), std::ssize(prefixes_)).first;
      prefixes_.push_back({parent, label});
    }
    if (std::ssize(beam_) == width_) prefixes_[beam_.extract(beam_.begin()).value().second].now = {};
    prefixes_[child->second].now = {.label = total, .total = total};
    beam_.emplace(total, child->second);
  }

  int64_t width_;
  int64_t blank_;
  std::vector<Prefix> prefixes_{{.parent = 0, .label = -1, .now = {.blank = 0, .total = 0}}};
  std::map<std::pair<int64_t, int64_t>, int64_t> children_;
  std::set<std::pair<float, int64_t>> beam_{{0.0F, 0}};
};

}  // namespace

void CtcBeamSearch::infer(Infer& in) const {
  const Type& scores = in.input(0);
  require_element(scores, ElementType::f32, "the scores");
  require_rank(scores, 3, "the scores");
  require_element(in.input(1), ElementType::i64, "the lengths");
  require_dims(in.input(1), {scores.dims[1]}, "the lengths");
  if (scores.dims[2] == 0) throw invalid("there are no classes");
  if (paths < 1 || paths > width) throw invalid("a beam of {} cannot give {} paths", width, paths);
  in.output(ElementType::f32, {scores.dims[1], paths});
  for (int64_t path = 0; path < paths; ++path) {
    in.output(ElementType::i64, {Dim::unknown()});
    in.output(ElementType::i64, {scores.dims[1] + 1});
  }
}

void CtcBeamSearch::evaluate(Eval& io) const {
  const Tensor& scores = io.input(0);
  if (std::ranges::any_of(scores.values<float>(), [](float score) { return !(score < INFINITY); })) {
    throw invalid("a score is not a number").with_remedy("Check the model's input.");
  }
  const int64_t rows = scores.dim(1);
  io.output(0) = Tensor(ElementType::f32, {rows, paths});
  std::vector<std::vector<int64_t>> labels(paths);
  std::vector<std::vector<int64_t>> splits(paths, {0});
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t length = index_value(io.input(1), row);
    if (length < 0 || length > scores.dim(0)) {
      throw invalid("length {} is outside [0, {}]", length, scores.dim(0)).with_remedy("Check the sequence lengths.");
    }
    Search search(width, scores.dim(2) - 1);
    for (int64_t step = 0; step < length; ++step)
      search.step(scores.data<float>() + (step * rows + row) * scores.dim(2));
    const std::vector<int64_t> best = search.best(paths);
    if (std::ssize(best) < paths)
      throw invalid("row {} has only {} of {} paths", row, best.size(), paths).with_remedy("Give a longer sequence.");
    for (int64_t path = 0; path < paths; ++path) {
      io.output(0).data<float>()[row * paths + path] = search.score(best[path]);
      search.append_labels(best[path], merges_repeats, labels[path]);
      splits[path].push_back(std::ssize(labels[path]));
    }
  }
  for (int path = 0; path < paths; ++path) {
    io.output(1 + 2 * path) = Tensor::vector(labels[path]);
    io.output(2 + 2 * path) = Tensor::vector(splits[path]);
  }
}

}  // namespace inferry
