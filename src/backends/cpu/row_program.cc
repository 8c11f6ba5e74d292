#include <algorithm>

#include "backends/cpu/packing.h"
#include "backends/cpu/row_scan.h"
#include "ops/chain.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace inferry::cpu {
namespace {

using Columns = RowProgram::Columns;

class RowCompiler {
 public:
  RowCompiler(const Scan& scan, WeightStore& store) : scan_(scan), body_(*scan.bodies.front()), store_(store) {}

  std::optional<RowProgram> compile() {
    for (const Value input : body_.inputs()) {
      const bool is_mask = input.element() == ElementType::boolean;
      if (!width_of(input) || (input.element() != ElementType::f32 && !is_mask)) return std::nullopt;
      places_[input] = new_matrix(input);
    }
    program_.input_count = static_cast<int>(program_.matrices.size());
    for (const auto& node : body_.nodes()) {
      if (node->op.as<Leaf>() == nullptr && !translate(*node)) return std::nullopt;
    }
    if (!store_outputs()) return std::nullopt;
    mark_kept_rows();
    return std::move(program_);
  }

 private:
  static std::optional<int64_t> width_of(Value value) {
    if (value.rank() > 2) return std::nullopt;
    const std::optional<int64_t> width = value.rank() == 0 ? 1 : value.dims().back().fixed();
    return width == 0 ? std::nullopt : width;
  }

  Columns new_matrix(Value like) {
    const int64_t width = width_of(like).value_or(0);
    program_.matrices.push_back({width});
    return {static_cast<int>(program_.matrices.size()) - 1, 0, width};
  }

  std::optional<Columns> operand(Value value) {
    if (const auto found = places_.find(value); found != places_.end()) return found->second;
    const Tensor* constant = value.constant();
    if (constant == nullptr || constant->type() != ElementType::f32 || constant->size() != width_of(value))
      return std::nullopt;
    places_[value] = new_matrix(value);
    program_.matrices.back().constant = *constant;
    return places_[value];
  }

  bool translate(const Node& node) {
    const Value value{&node};
    const Op& op = node.op;
    if (value.element() != ElementType::f32 || !width_of(value)) return false;
    const bool reads_one = op.as<MatMul>() != nullptr || op.as<Slice>() != nullptr;
    std::vector<Columns> operands;
    for (const Value input : std::span(node.inputs).first(reads_one ? 1 : node.inputs.size())) {
      const std::optional<Columns> columns = operand(input);
      if (!columns) return false;
      operands.push_back(*columns);
    }

    if (const auto* slice = op.as<Slice>()) {
      const Columns& whole = operands.front();
      const int64_t start = to_integers(*node.inputs[1].constant()).front();
      places_[value] = {whole.matrix, whole.first + (start < 0 ? std::max<int64_t>(start + whole.width, 0) : start),
                        value.dim(1).value()};
      return slice->steps.front() == 1;
    }
    const Columns result = places_[value] = new_matrix(value);
    auto& instructions = program_.instructions;
    if (op.as<Concat>() != nullptr) {
      for (int64_t first = 0; const Columns& part : operands) {
        instructions.push_back(
            {RowProgram::Copy(), {part}, {result.matrix, std::exchange(first, first + part.width), part.width}});
      }
    } else if (const auto* product = op.as<MatMul>()) {
      const Tensor weights = packed(store_, {product->transpose_b}, *node.inputs[1].constant());
      instructions.push_back({RowProgram::Product{weights}, operands, result});
    } else if (const auto* unary = op.as<Unary>(); unary != nullptr && Chain::takes(unary->kind)) {
      instructions.push_back({*unary, operands, result});
    } else if (const auto* binary = op.as<Binary>(); binary != nullptr && Chain::takes(binary->kind)) {
      instructions.push_back({*binary, operands, result});
    } else if (op.as<Select>() != nullptr) {
      instructions.push_back({Select(), operands, result});
    } else {
      return false;
    }
    return true;
  }

  bool store_outputs() {
    std::vector<Columns> sources;
    for (const Value output : body_.outputs()) {
      const std::optional<Columns> source = operand(output);
      if (!source || output.element() != ElementType::f32 || output.rank() != 2) return false;
      sources.push_back(*source);
      if (source->matrix < scan_.states) {  // It is about to be overwritten.
        program_.instructions.push_back({RowProgram::Copy(), {*source}, sources.back() = new_matrix(output)});
      }
    }
    for (int i = 0; i < std::ssize(sources); ++i) {
      const Columns target = i < scan_.states ? places_[body_.inputs()[i]] : new_matrix(body_.outputs()[i]);
      program_.instructions.push_back({RowProgram::Copy(), {sources[i]}, target});
      program_.outputs.push_back(target.matrix);
    }
    return true;
  }

  // Products take all the rows at once, and the instructions between two products go row by row.
  void mark_kept_rows() {
    std::vector<int> made_in(program_.matrices.size());
    for (int stretch = 0; const RowProgram::Instruction& instruction : program_.instructions) {
      const bool is_product = std::holds_alternative<RowProgram::Product>(instruction.op);
      stretch += is_product ? 1 : 0;
      for (const Columns& read : instruction.operands)
        program_.matrices[read.matrix].keeps_rows |= made_in[read.matrix] != stretch;
      made_in[instruction.result.matrix] = stretch;
      program_.matrices[instruction.result.matrix].keeps_rows |= is_product;
    }
  }

  const Scan& scan_;
  const Graph& body_;
  WeightStore& store_;
  RowProgram program_;
  std::map<Value, Columns> places_;
};

}  // namespace

Values fuse_scan(const Patch& p, WeightStore& store) {
  const auto* scan = p.is<Scan>();
  std::optional<RowProgram> program = scan != nullptr ? RowCompiler(*scan, store).compile() : std::nullopt;
  if (!program) return {};
  return p.builder().emit_all(
      RowScans{{{*scan, std::make_shared<const RowProgram>(std::move(*program))}}, scan->bodies}, p.inputs());
}

}  // namespace inferry::cpu
