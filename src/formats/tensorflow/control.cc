#include "formats/tensorflow/control.h"

#include "base/errors.h"
#include "ops/compose.h"
#include "ops/control_flow.h"

namespace inferry::tensorflow {
namespace {

// Thrown through the builder's callback when a body turns out to do something that the attempt did not allow for.
struct Retry {};

// As in Python, a scalar is true unless it is zero or empty, and any other tensor unless it has no elements.
Value truth(Builder& b, Value x) {
  const bool one_flag = x.element() == ElementType::boolean && product(x.dims()) == 1;
  if (x.rank() > 0 && !one_flag) x = size_of(b, reshape(b, x, std::vector<int64_t>{-1}), 0);
  if (x.element() != ElementType::string) return cast(b, x, ElementType::boolean);
  const Value is_empty = binary(b, BinaryKind::equal, x, b.constant(Tensor::scalar(std::string())));
  return unary(b, UnaryKind::invert, is_empty);
}

bool is_true(const Tensor& flag) { return *flag.data<bool>(); }

// The cells that the bodies of an If or a Loop write. Their values follow the body's own items.
class WrittenCells {
 public:
  explicit WrittenCells(Cells& cells) : cells_(cells), before_(cells.written()) {}
  WrittenCells(const WrittenCells&) = delete;
  WrittenCells& operator=(const WrittenCells&) = delete;
  // An error must not leave the values of a body that is gone in the cells.
  ~WrittenCells() {
    if (std::uncaught_exceptions() > 0) cells_.roll_back(std::move(before_));
  }

  size_t size() const { return names_.size(); }
  void roll_back() { cells_.roll_back(before_); }

  // Takes in those that have been written since the start, and says whether there were any new ones.
  bool discover() {
    const size_t known = names_.size();
    for (const std::string& name : cells_.changed_since(before_)) {
      if (std::ranges::find(names_, name) == names_.end()) names_.push_back(name);
    }
    return names_.size() > known;
  }

  Items appended_to(Items items) const {
    for (const std::string& name : names_) items.push_back(cells_.read(name));
    return items;
  }

  // Writes the cells from the end of `items`, and returns the rest.
  Items taken_from(Items items) {
    roll_back();
    const size_t count = items.size() - names_.size();
    for (size_t i = 0; i < names_.size(); ++i) cells_.write(names_[i], items[count + i]);
    items.resize(count);
    return items;
  }

 private:
  Cells& cells_;
  Cells::Written before_;
  std::vector<std::string> names_;
};

Item failure_of(const Item& item) try {
  item.require_value();
  return failed(internal_error("a value was taken for a failure"));
} catch (const Error&) {
  return current_failure();
}

class IfImporter {
 public:
  IfImporter(Builder& builder, Cells& cells, const BranchImporter& if_true, const BranchImporter& if_false)
      : builder_(builder), cells_(cells), branches_{&if_true, &if_false} {}

  Items import(Value condition) {
    while (true) {
      try {
        const Values values = build_if(
            builder_, condition, [&](Builder& body) { return branch(body, 0, condition); },
            [&](Builder& body) { return branch(body, 1, condition); });
        Items results = left_out_;
        for (auto value = values.begin(); Item & result : results) {
          if (result == Item()) result = *value++;
        }
        return cells_.taken_from(std::move(results));
      } catch (const Retry&) {
        const bool none_left = !left_out_.empty() && std::ranges::count(left_out_, Item()) == 0;
        if (none_left && has_seen_both_) return cells_.taken_from(left_out_);
      } catch (const Error&) {
        return fail(current_failure());
      }
    }
  }

  // The branches are imported only to learn what they would have written.
  Items fail(const Item& failure) {
    size_t count = 0;
    for (const BranchImporter* import : branches_) {
      cells_.roll_back();
      Builder unused(&builder_);
      count = (*import)(unused).size();
      cells_.discover();
    }
    return cells_.taken_from(Items(count + cells_.size(), failure));
  }

 private:
  Values branch(Builder& body, int side, Value condition) {
    cells_.roll_back();
    Items items = (*branches_[side])(body);
    if (count_.value_or(items.size()) != items.size()) throw invalid("its branches have different numbers of results");
    const size_t count = count_.emplace(items.size());
    const bool writes_more = cells_.discover();
    items = cells_.appended_to(std::move(items));
    left_out_.resize(count + cells_.size());
    has_seen_both_ |= side == 1;

    bool stale = side == 1 && writes_more;
    Values values;
    for (size_t i = 0; i < items.size(); ++i) {
      if (left_out_[i].as<Resource>() != nullptr && left_out_[i] != items[i]) {
        left_out_[i] = failure_of(left_out_[i]);
      } else if (left_out_[i] == Item() && items[i].value()) {
        values.push_back(items[i].value());
      } else if (left_out_[i] == Item()) {
        left_out_[i] = side == 0 && items[i].as<Resource>() != nullptr ? items[i] : unless_known(condition, items[i]);
        stale |= side == 1;
      }
    }
    if (stale) throw Retry();
    return values;
  }

  // A branch that cannot be imported does no harm once the condition is known not to take it.
  Item unless_known(Value condition, const Item& item) const try {
    return item.require_value();
  } catch (const Error& error) {
    NeedsSpecialization needs = builder_.specialize_on(condition, error);
    if (const auto* inner = dynamic_cast<const NeedsSpecialization*>(&error)) {
      needs.shapes.insert(inner->shapes.begin(), inner->shapes.end());
      needs.values.insert(inner->values.begin(), inner->values.end());
    }
    return failed(needs);
  }

  Builder& builder_;
  WrittenCells cells_;
  std::array<const BranchImporter*, 2> branches_;
  std::optional<size_t> count_;
  Items left_out_;  // For each result, what it is if it does not come out of the If.
  bool has_seen_both_ = false;
};

// It starts by taking every item for unchanged, and carries those that a turn changes until nothing new does.
class LoopImporter {
 public:
  LoopImporter(Builder& builder, Cells& cells, Items first, const ConditionImporter& condition,
               const TurnImporter& turn)
      : builder_(builder), cells_(cells), first_(std::move(first)), condition_(condition), turn_(turn) {}

  Items import(const Item& first_condition) {
    while (true) {
      try {
        return attempt(first_condition);
      } catch (const Retry&) {
        continue;
      } catch (const Error&) {
        // It may not be known yet what a turn changes.
        const Item failure = current_failure();
        std::ranges::replace_if(outside_, [](const Item& item) { return item.as<Resource>() == nullptr; }, failure);
        return cells_.taken_from(outside_);
      }
    }
  }

 private:
  Items attempt(const Item& first_condition) {
    cells_.roll_back();
    outside_ = cells_.appended_to(first_);
    for (const auto& [position, failure] : failures_) outside_[position] = failure;
    Values state;
    for (const size_t position : carried_) state.push_back(outside_[position].value());
    // Without a condition the body is still imported, to learn what it changes.
    const Value going = first_condition.value() ? first_condition.value() : builder_.constant(Tensor::scalar(true));
    const Values last = build_loop(builder_, integer(builder_, INT64_MAX), going, state,
                                   [&](Builder& body, Value /*turn*/, const Values& now) { return turn(body, now); });
    first_condition.require_value();
    return cells_.taken_from(with_carried(last));
  }

  Items with_carried(const Values& carried) const {
    Items items = outside_;
    for (size_t i = 0; const size_t position : carried_) items[position] = carried[i++];
    return items;
  }

  Values turn(Builder& body, const Values& now) {
    const Items state = turn_(body, cells_.taken_from(with_carried(now)));
    if (state.size() != first_.size()) throw invalid("its body gives {} values for {}", state.size(), first_.size());
    const Item going = condition_(body, state);
    if (cells_.discover()) throw Retry();
    const Items next = cells_.appended_to(state);
    if (carry_changed(next) || drop_failed(next)) throw Retry();
    Values values{truth(body, going.require_value())};
    for (const size_t position : carried_) values.push_back(next[position].value());
    return values;
  }

  bool carry_changed(const Items& next) {
    bool changed = false;
    for (size_t i = 0; i < next.size(); ++i) {
      if (next[i] == outside_[i] || carried_.contains(i) || outside_[i].as<Failure>() != nullptr) continue;
      changed = true;
      if (outside_[i].value()) {
        carried_.insert(i);
      } else {
        failures_[i] = failure_of(outside_[i]);
      }
    }
    return changed;
  }

  bool drop_failed(const Items& next) {
    return std::erase_if(carried_, [&](size_t position) {
             if (!next[position].value()) failures_[position] = failure_of(next[position]);
             return !next[position].value();
           }) > 0;
  }

  Builder& builder_;
  WrittenCells cells_;
  Items first_;
  const ConditionImporter& condition_;
  const TurnImporter& turn_;
  Items outside_;  // The first state, and then the cells.
  std::set<size_t> carried_;
  std::map<size_t, Item> failures_;
};

Item truth_of(Builder& builder, const Item& condition) try {
  return truth(builder, condition.require_value());
} catch (const Error&) {
  return current_failure();
}

// Halving the range of branches keeps the nesting shallow.
Items import_cases(Builder& builder, Cells& cells, const Item& index, int64_t first, int64_t last,
                   const CaseImporter& branch) {
  if (last - first == 1) return branch(builder, first);
  const int64_t middle = (first + last) / 2;
  const Item is_early =
      index.value() ? binary(builder, BinaryKind::less, index.value(), static_cast<double>(middle)) : index;
  return import_if(
      builder, cells, is_early, [&](Builder& body) { return import_cases(body, cells, index, first, middle, branch); },
      [&](Builder& body) { return import_cases(body, cells, index, middle, last, branch); });
}

}  // namespace

Items import_if(Builder& builder, Cells& cells, const Item& condition, const BranchImporter& if_true,
                const BranchImporter& if_false) {
  const Item flag = truth_of(builder, condition);
  const Value value = flag.value();
  if (value && value.constant() != nullptr) return is_true(*value.constant()) ? if_true(builder) : if_false(builder);
  IfImporter importer(builder, cells, if_true, if_false);
  if (!value) return importer.fail(flag);
  // A flag that is fed, such as the learning phase, has two values at most: each gets a graph without branches.
  if (value.made_by<Leaf>() != nullptr) {
    const NeedsSpecialization needs = builder.specialize_on(value, unsupported("the condition must be known"));
    const bool is_fed = !needs.values.empty() && value.node->origin.op.empty();
    if (is_fed) return importer.fail(failed(needs));
  }
  return importer.import(value);
}

Items import_case(Builder& builder, Cells& cells, const Item& index, int64_t count, const CaseImporter& branch) {
  // As an unsigned number, a negative index is past the last branch.
  return import_cases(builder, cells, index.value() ? cast(builder, index.value(), ElementType::u32) : index, 0, count,
                      branch);
}

Items import_loop(Builder& builder, Cells& cells, const Items& first, const ConditionImporter& condition,
                  const TurnImporter& turn) {
  const Item flag = truth_of(builder, condition(builder, first));
  if (const Value value = flag.value(); value && value.constant() != nullptr && !is_true(*value.constant()))
    return first;
  return LoopImporter(builder, cells, first, condition, turn).import(flag);
}

}  // namespace inferry::tensorflow
