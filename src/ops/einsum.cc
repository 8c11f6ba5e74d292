#include "ops/einsum.h"

#include <algorithm>
#include <cctype>

#include "base/errors.h"
#include "ops/arrange.h"
#include "ops/matmul.h"

namespace inferry {
namespace {

// A tensor with one label for each axis. The axes under an ellipsis get the characters 1, 2, ... from the right.
struct Term {
  Value value;
  std::string labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

template <class Predicate>
std::string filtered(std::string labels, Predicate keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

std::string ellipsis_labels(int count) {
  std::string labels;
  for (int label = count; label > 0; --label) labels += static_cast<char>(label);
  return labels;
}

std::string expand_ellipsis(std::string text, int ellipsis_rank) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; })) {
    throw invalid("term '{}' of the equation holds more than letters and one ellipsis", text);
  }
  return dots == std::string::npos ? text : text.insert(dots, ellipsis_labels(ellipsis_rank));
}

Value in_order(Builder& b, const Term& term, std::string_view labels) {
  std::vector<int> order;
  for (const char label : labels) order.push_back(static_cast<int>(term.labels.find(label)));
  return transpose(b, term.value, order);
}

// Takes the diagonal wherever a label is repeated.
Term without_repeats(Builder& b, Term term) {
  for (int axis = term.value.rank() - 1; axis > 0; --axis) {
    const int first = static_cast<int>(term.labels.find(term.labels[axis]));
    if (first == axis) continue;
    const Value size = size_of(b, term.value, first);
    const Value square = move_axis(b, require_size(b, term.value, axis, size), axis, first + 1);
    term.value = gather(b, merge_axes(b, square, first, first + 2), mul(b, positions(b, size), add(b, size, 1)), first);
    term.labels.erase(axis, 1);
    axis = term.value.rank();
  }
  return term;
}

Term sum_all_but(Builder& b, const Term& term, std::string_view kept) {
  std::vector<int64_t> axes;
  for (int axis = 0; axis < term.value.rank(); ++axis) {
    if (!has(kept, term.labels[axis])) axes.push_back(axis);
  }
  return {squeeze(b, reduce(b, ReduceKind::sum, term.value, axes), axes),
          filtered(term.labels, [&](char label) { return has(kept, label); })};
}

Term contract(Builder& b, Term left, Term right, const std::string& kept) {
  left = sum_all_but(b, left, kept + right.labels);
  right = sum_all_but(b, right, kept + left.labels);
  const std::string batch = filtered(left.labels, [&](char c) { return has(right.labels, c) && has(kept, c); });
  const std::string inner = filtered(left.labels, [&](char c) { return has(right.labels, c) && !has(kept, c); });
  const std::string rows = filtered(left.labels, [&](char c) { return !has(right.labels, c); });
  const std::string columns = filtered(right.labels, [&](char c) { return !has(left.labels, c); });

  Value x = in_order(b, left, batch + rows + inner);
  Value y = in_order(b, right, batch + columns + inner);
  const auto first = static_cast<int>(batch.size());
  const int x_inner = first + static_cast<int>(rows.size());
  const int y_inner = first + static_cast<int>(columns.size());
  for (int axis = 0; axis < std::ssize(inner); ++axis) {
    // A summed axis of size 1 broadcasts too.
    if (x.dim(x_inner + axis) == 1) x = tile(b, x, x_inner + axis, size_of(b, y, y_inner + axis));
    if (y.dim(y_inner + axis) == 1) y = tile(b, y, y_inner + axis, size_of(b, x, x_inner + axis));
    y = require_size(b, y, y_inner + axis, size_of(b, x, x_inner + axis));
  }
  const auto as_matrices = [&](Value operand, int inner_axis) {
    return merge_axes(b, merge_axes(b, operand, inner_axis, operand.rank()), first, inner_axis);
  };
  const Value product = b.emit(MatMul{.transpose_b = true}, {as_matrices(x, x_inner), as_matrices(y, y_inner)});
  const Value sizes =
      join_sizes(b, {sizes_of(b, product, 0, first), sizes_of(b, x, first, x_inner), sizes_of(b, y, first, y_inner)});
  return {reshape(b, product, sizes), batch + rows + columns};
}

}  // namespace

Value einsum(Builder& b, std::string_view equation, const Values& operands) {
  const std::string text = filtered(std::string(equation), [](char c) { return c != ' '; });
  const size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(operands)) {
    throw invalid("equation '{}' does not have {} operands", equation, operands.size());
  }

  std::vector<Term> terms;
  std::string all;
  int ellipsis_rank = 0;
  for (size_t start = 0; const Value operand : operands) {
    const std::string term = inputs.substr(start, inputs.find(',', start) - start);
    start += term.size() + 1;
    const int spare = operand.rank() - static_cast<int>(expand_ellipsis(term, 0).size());
    const std::string labels = expand_ellipsis(term, spare);
    if (std::ssize(labels) != operand.rank()) {
      throw invalid("term '{}' of the equation does not fit shape {}", term, to_string(operand.dims()));
    }
    ellipsis_rank = std::max(ellipsis_rank, spare);
    all += labels;
    terms.push_back(without_repeats(b, {operand, labels}));
  }

  std::string output;
  if (arrow != std::string::npos) {
    output = expand_ellipsis(text.substr(arrow + 2), ellipsis_rank);
  } else {
    output = filtered(all, [&](char c) { return c > Shape::kMaxRank && all.find(c) == all.rfind(c); });
    std::ranges::sort(output);
    output.insert(0, ellipsis_labels(ellipsis_rank));
  }
  if (std::ranges::any_of(output, [&](char c) { return !has(all, c) || output.find(c) != output.rfind(c); })) {
    throw invalid("the output of equation '{}' repeats a label or has a new one", equation);
  }

  Term result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string kept = output;
    for (size_t later = next + 1; later < terms.size(); ++later) kept += terms[later].labels;
    result = contract(b, result, terms[next], kept);
  }
  return in_order(b, sum_all_but(b, result, output), output);
}

}  // namespace inferry
