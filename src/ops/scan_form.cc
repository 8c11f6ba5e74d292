#include "ops/scan_form.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/errors.h"
#include "base/view.h"

namespace inferry {
namespace {

Tensor entry(const Tensor& sequence, int64_t index) {
  const Shape shape(std::span(sequence.shape().begin() + 1, sequence.shape().end()));
  return Tensor::borrow(sequence.type(), shape, View(sequence).narrow(0, index, 1).data);
}

}  // namespace

void Scan::infer(Infer& in) const {
  const Graph& body = *bodies.front();
  std::vector<Type> inputs;
  for (int i = 0; i < std::ssize(body.inputs()); ++i) {
    Type& type = inputs.emplace_back(in.input(kFirstState + i).without_content());
    if (i >= states && i < states + sequences) type.dims.erase(type.dims.begin());
  }
  // A state may gain rows from another that gained them the turn before.
  std::vector<Type> results = body.infer(inputs);
  for (int turn = 0; turn < states; ++turn) {
    const auto gains = [](const Type& before, const Type& after) { return before.dims[0] == 1 && after.dims[0] != 1; };
    if (std::ranges::equal(std::span(inputs).first(states), std::span(results).first(states), std::not_fn(gains)))
      break;
    std::copy_n(results.begin(), states, inputs.begin());
    results = body.infer(inputs);
  }

  const std::optional<Dims> length = in.input(kLength).integers();
  for (int i = 0; i < std::ssize(results); ++i) {
    Dims& dims = results[i].dims;
    if (i < states) {
      dims = broadcast(dims, in.input(kFirstState + i).dims);
    } else {
      dims.insert(dims.begin(), length ? length->front() : Dim::unknown());
    }
    in.output(results[i].without_content());
  }
}

int64_t Scan::start(Eval& io, const Offsets& at) const {
  const int64_t turns = *io.input(at.input + kTurns).data<int64_t>();
  const auto require_room = [turns](const Tensor& sequence) {
    if (turns > sequence.dim(0)) throw invalid("a loop takes {} turns over a sequence of {}", turns, sequence.dim(0));
  };
  for (int i = 0; i < sequences; ++i) require_room(io.input(at.input + kFirstState + states + i));
  for (int i = 0; i < output_count(); ++i) {
    const View out(io.output(at.output + i));
    if (i < states) {
      copy(View(io.input(at.input + kFirstState + i)).broadcast_to(out.shape), out);
    } else {
      require_room(io.output(at.output + i));
      const View rest = out.narrow(0, turns, out.shape[0] - turns);
      std::memset(rest.data, 0, rest.shape.count() * size_of(rest.type));
    }
  }
  return turns;
}

void Scan::evaluate(Eval& io, const Offsets& at) const {
  const int64_t turns = start(io, at);
  std::vector<Tensor> inputs(bodies.front()->inputs().size());
  std::vector<Tensor> results(output_count());
  for (int64_t turn = 0; turn < turns; ++turn) {
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Tensor& given = i < states ? io.output(at.output + i) : io.input(at.input + kFirstState + i);
      // Borrowed, so that a result which is one of the states comes back as a copy.
      inputs[i] = i >= states && i < states + sequences ? entry(given, turn)
                                                        : Tensor::borrow(given.type(), given.shape(), View(given).data);
    }
    io.call(at.body, inputs, results);
    for (int i = 0; i < output_count(); ++i) {
      const View out(i < states ? io.output(at.output + i) : entry(io.output(at.output + i), turn));
      copy(View(results[i]).broadcast_to(out.shape), out);
    }
  }
}

}  // namespace inferry
