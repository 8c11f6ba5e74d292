#include "backends/cpu/projected_table.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cpu/matmul.h"
#include "backends/cpu/parallel.h"
#include "base/memory.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace inferry::cpu {
namespace {

// A shallower product costs no more than fetching its result from memory.
constexpr int64_t kLeastDepth = 24;

// The same op on the row numbers, if it moves whole rows of its first input.
std::optional<Op> without_last_axis(Value x) {
  const int last = x.rank() - 1;
  if (const auto* op = x.made_by<Transpose>(); op != nullptr && op->order.back() == last)
    return Transpose{{op->order.begin(), op->order.end() - 1}};
  if (const auto* op = x.made_by<Slice>(); op != nullptr && std::ranges::count(op->axes, last) == 0) return *op;
  if (const auto* op = x.made_by<GatherND>(); op != nullptr && x.rank() >= x.operand(1).rank()) return *op;
  return std::nullopt;
}

}  // namespace

std::shared_ptr<ProjectedTable> ProjectedTable::make(const Tensor& table, Layer layer, const WeightStore& store) {
  const auto count = static_cast<double>(table.dim(0)) * static_cast<double>(layer.bias.size());
  if (count * sizeof(float) > static_cast<double>(SIZE_MAX / 2)) return nullptr;
  std::shared_ptr<void> memory = store.allocate_growth(static_cast<size_t>(count) * sizeof(float));
  return memory ? std::make_shared<ProjectedTable>(table, std::move(layer), std::move(memory)) : nullptr;
}

ProjectedTable::ProjectedTable(const Tensor& table, Layer layer, std::shared_ptr<void> memory)
    : table_(table), layer_(std::move(layer)), memory_(std::move(memory)), kept_(table.dim(0)) {}

void ProjectedTable::keep(int64_t row, const float* values) {
  const float* absent = nullptr;
  if (!kept_[row].compare_exchange_strong(absent, table_.data<float>())) return;
  float* const place = static_cast<float*>(memory_.get()) + kept_count_++ * columns();
  std::copy_n(values, columns(), place);
  kept_[row].store(place, std::memory_order_release);
}

void ProjectedTable::find(std::span<const int64_t> rows, const float** places, float* spare, float* scratch) {
  const int64_t depth = table_.dim(1);
  const int64_t width = columns();
  float* const results = scratch + kRowsAtOnce * depth;
  std::array<int64_t, kRowsAtOnce> missing{};  // Positions among `rows`.
  int64_t missing_count = 0;
  for (int64_t position = 0; position < std::ssize(rows); ++position) {
    const float* const kept = kept_[rows[position]].load(std::memory_order_acquire);
    if (kept != nullptr && kept != table_.data<float>()) {
      places[position] = kept;
    } else {
      places[position] = spare + position * width;
      std::copy_n(table_.data<float>() + rows[position] * depth, depth, scratch + missing_count * depth);
      missing[missing_count++] = position;
    }
    if (missing_count == 0 || (missing_count < kRowsAtOnce && position + 1 < std::ssize(rows))) continue;
    layer_.epilogue.multiply({missing_count,
                              depth,
                              width,
                              scratch,
                              depth,
                              Packed(layer_.packed_weights).after(depth, width, layer_.matrix),
                              results,
                              width,
                              {layer_.bias.data<float>(), nullptr, layer_.epilogue.activation}});
    for (int64_t i = 0; i < missing_count; ++i) {
      std::copy_n(results + i * width, width, spare + missing[i] * width);
      keep(rows[missing[i]], results + i * width);
    }
    missing_count = 0;
  }
}

std::optional<TableRows> TableFinder::operator()(Builder& builder, Value x) {
  std::vector<std::pair<Op, const Node*>> moves;
  for (std::optional<Op> op; (op = without_last_axis(x)); x = x.operand(0)) moves.emplace_back(*op, x.node);
  const auto* lookup = x.made_by<Gather>();
  const Tensor* table = lookup != nullptr && lookup->axis == 0 ? x.operand(0).constant() : nullptr;
  if (table == nullptr || table->rank() != 2 || table->dim(0) == 0 || table->dim(1) < kLeastDepth) return std::nullopt;

  // Each step keeps its origin, and the first refuses a wrong id just as the lookup did.
  const Origin origin = builder.origin();
  Value& all_rows = all_rows_[x];
  if (!all_rows) {
    std::vector<int64_t> counted(table->dim(0));
    std::iota(counted.begin(), counted.end(), 0);
    all_rows = integers(builder, counted);
  }
  builder.set_origin(x.node->origin);
  Value numbers = builder.emit(*lookup, {all_rows, x.operand(1)});
  std::ranges::reverse(moves);
  for (const auto& [op, node] : moves) {
    Values inputs = node->inputs;
    inputs.front() = numbers;
    builder.set_origin(node->origin);
    numbers = builder.emit(op, inputs);
  }
  builder.set_origin(origin);
  return TableRows{*table, numbers};
}

void ProjectedRows::infer(Infer& in) const {
  Dims dims = in.input(0).dims;
  dims.emplace_back(table->columns());
  in.output(ElementType::f32, std::move(dims));
}

void ProjectedRows::evaluate(Eval& io) const {
  const std::span rows = io.input(0).values<int64_t>();
  const PerWorker<float> scratch(io, table->scratch_size());
  const float** const places = io.scratch<const float*>(std::ssize(rows));
  const int64_t width = table->columns();
  float* const out = io.output().data<float>();
  parallel_ranges(io, std::ssize(rows), width, [&](int64_t first, int64_t last, int worker) {
    table->find(rows.subspan(first, last - first), places + first, out + first * width, scratch[worker]);
    for (int64_t i = first; i < last; ++i) {
      if (places[i] != out + i * width) std::copy_n(places[i], width, out + i * width);
    }
  });
}

Values project_table(const Patch& p, TableFinder& find, const WeightStore& store) {
  const auto* product = p.is<PackedMatMul>();
  if (product == nullptr || product->epilogue.has_residual || p.input(kBias).constant() == nullptr) return {};
  const std::optional<TableRows> rows = find(p.builder(), p.input(kData));
  if (!rows) return {};
  const auto table = ProjectedTable::make(
      rows->table, {*p.input(kWeights).constant(), *p.input(kBias).constant(), product->epilogue}, store);
  return table ? Values{p.emit(ProjectedRows{table}, {rows->numbers})} : Values{};
}

}  // namespace inferry::cpu
