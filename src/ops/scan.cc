#include "ops/scan.h"

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/list.h"

namespace inferry {

Values build_collecting_loop(Builder& builder, Value most_turns, Value condition, const Values& state, int collected,
                             const LoopBuilder& body) {
  const size_t carried = state.size();
  Values first = state;
  first.resize(carried + collected, builder.emit(ListOf{}, {}));
  // The lists of a loop that is known never to run have no type of their own.
  std::vector<ListConcat> stacks(collected, {.stack = true});
  Values last = build_loop(builder, most_turns, condition, first, [&](Builder& inner, Value turn, const Values& now) {
    Values next = body(inner, turn, {now.begin(), now.begin() + std::ssize(state)});
    if (next.size() != now.size() + 1) {
      throw invalid("its body gives {} values, where {} are needed", next.size() - 1, now.size());
    }
    for (size_t index = carried; index < now.size(); ++index) {
      ListConcat& stack = stacks[index - carried];
      stack.element = next[index + 1].element();
      stack.empty_item = {};
      for (const Dim& dim : next[index + 1].dims()) stack.empty_item.push_back(dim.fixed().value_or(0));
      next[index + 1] = inner.emit(ListInsert{}, {now[index], next[index + 1]});
    }
    return next;
  });
  for (size_t index = carried; index < last.size(); ++index)
    last[index] = builder.emit(stacks[index - carried], {last[index]});
  return last;
}

Values build_scan(Builder& builder, const Values& state, const Values& sequences, int collected,
                  const ScanBuilder& body) {
  const Value length = size_of(builder, sequences.front(), 0);
  Values checked;
  for (const Value sequence : sequences) checked.push_back(require_size(builder, sequence, 0, length));
  const Value always = builder.constant(Tensor::scalar(true));
  return build_collecting_loop(builder, length, always, state, collected,
                               [&](Builder& inner, Value turn, const Values& now) {
                                 Values steps;
                                 for (const Value sequence : checked) steps.push_back(gather(inner, sequence, turn, 0));
                                 Values next = body(inner, now, steps);
                                 next.insert(next.begin(), always);
                                 return next;
                               });
}

}  // namespace inferry
