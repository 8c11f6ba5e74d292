#include "backends/cpu/kernels/cells.h"

#include "backends/cpu/kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/cells.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace inferry::cpu::HWY_NAMESPACE {
namespace {

// The functions of nearly every model.
template <UnaryKind Gate>
struct UsualFunctions {
  const Recurrent& op;
  static constexpr bool kIsUsual = true;

  HWY_INLINE Vector gate(Vector x) const {
    return Gate == UnaryKind::sigmoid ? times_sigmoid(splat(1), x)
                                      : clamp(hn::MulAdd(x, splat(op.gate.alpha), splat(op.gate.beta)), 0, 1);
  }
  static HWY_INLINE Vector candidate(Vector x) { return tanh(x); }
  static HWY_INLINE Vector output(Vector x) { return tanh(x); }
};

struct AnyFunctions {
  const Recurrent& op;
  static constexpr bool kIsUsual = false;

  static HWY_NOINLINE Vector call(const Unary& function, Vector x) {
    HWY_ALIGN float values[kLanes];
    Whole::store(x, values);
    apply(function, values, values, kLanes);
    return Whole::load(values);
  }
  HWY_INLINE Vector bounded(Vector x) const { return op.clip ? clamp(x, -*op.clip, *op.clip) : x; }
  HWY_INLINE Vector gate(Vector x) const { return call(op.gate, bounded(x)); }
  HWY_INLINE Vector candidate(Vector x) const { return call(op.candidate, bounded(x)); }
  HWY_INLINE Vector output(Vector x) const { return call(op.output, x); }
};

// Each pass over the units has functions that do not wait for each other, so that the processor overlaps them.
template <class Functions>
class CellKernel {
 public:
  CellKernel(const Recurrent& op, const CellRow& row) : f_{op}, row_(row) {}

  void advance() const {
    switch (f_.op.cell) {
      case Cell::simple: return finish([this](Some io) INFERRY_INLINE_LAMBDA { return f_.candidate(sum(io, 0)); });
      case Cell::lstm: return lstm();
      case Cell::gru_reset_after: open_gru<true>(); [[fallthrough]];
      case Cell::gru:
        return finish([this](Some io) INFERRY_INLINE_LAMBDA {
          const Vector keep = io.load(row_.from_h);
          return hn::MulAdd(keep, io.load(row_.h), (splat(1) - keep) * f_.candidate(sum(io, 2)));
        });
    }
  }

  // The reset gate scales either the candidate's sums from h, or h before that product.
  template <bool ResetsSums>
  void open_gru() const {
    float* const recalled = row_.from_h + 2 * row_.units;
    for_units(0, 3, [&](Some io) INFERRY_INLINE_LAMBDA {
      const Vector reset = f_.gate(sum(io, 1));
      io.store(f_.gate(sum(io, 0)), row_.from_h);
      io.store(reset * io.load(ResetsSums ? recalled : row_.h), ResetsSums ? recalled : row_.out);
    });
  }

 private:
  HWY_INLINE Vector sum(Some io, int gate) const {
    return io.load(row_.from_x + gate * row_.units) + io.load(row_.from_h + gate * row_.units);
  }

  // Fetches some of the next row's gates on the way.
  template <class Visit>
  HWY_INLINE void for_units(int first_fetched, int last_fetched, Visit visit) const {
    for (int64_t unit = 0; unit < row_.units; unit += kLanes) {
      INFERRY_UNROLL
      for (int gate = first_fetched; gate < last_fetched; ++gate)
        __builtin_prefetch(row_.next_from_x + gate * row_.units + unit);
      visit(Some(unit, row_.units));
    }
  }

  template <class NextH>
  HWY_INLINE void finish(NextH next_h) const {
    for_units(0, 0, [&](Some io) INFERRY_INLINE_LAMBDA {
      const Vector h = next_h(io);
      io.store(h, row_.h);
      io.store(h, row_.out);
    });
  }

  void lstm() const {
    const auto gate = [this](Some io, int index, Vector c) INFERRY_INLINE_LAMBDA {
      const bool peeps = !Functions::kIsUsual && row_.peepholes != nullptr;
      const Vector x = sum(io, index);
      return f_.gate(peeps ? hn::MulAdd(io.load(row_.peepholes + index * row_.units), c, x) : x);
    };
    for_units(0, 4, [&](Some io) INFERRY_INLINE_LAMBDA {
      const Vector c = io.load(row_.c);
      const Vector admit = gate(io, 0, c);
      const Vector keep = !Functions::kIsUsual && f_.op.coupled_gates ? splat(1) - admit : gate(io, 2, c);
      io.store(hn::MulAdd(keep, c, admit * f_.candidate(sum(io, 3))), row_.c);
    });
    finish([&](Some io) INFERRY_INLINE_LAMBDA {
      const Vector c = io.load(row_.c);
      return gate(io, 1, c) * f_.output(c);
    });
  }

  Functions f_;
  CellRow row_;
};

template <class Functions>
HWY_NOINLINE void run_with(const Recurrent& op, const CellRow& row, bool only_resets) {
  const CellKernel<Functions> kernel(op, row);
  only_resets ? kernel.template open_gru<false>() : kernel.advance();
}

void RunCell(const Recurrent& op, const CellRow& row, bool only_resets) {
  const bool is_usual = op.candidate.kind == UnaryKind::tanh && op.output.kind == UnaryKind::tanh && !op.clip &&
                        !op.coupled_gates && row.peepholes == nullptr;
  if (is_usual && op.gate.kind == UnaryKind::sigmoid)
    return run_with<UsualFunctions<UnaryKind::sigmoid>>(op, row, only_resets);
  if (is_usual && op.gate.kind == UnaryKind::hard_sigmoid)
    return run_with<UsualFunctions<UnaryKind::hard_sigmoid>>(op, row, only_resets);
  run_with<AnyFunctions>(op, row, only_resets);
}

}  // namespace
}  // namespace inferry::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry::cpu {

HWY_EXPORT(RunCell);

void advance_cell(const Recurrent& op, const CellRow& row) { HWY_DYNAMIC_DISPATCH(RunCell)(op, row, false); }
void reset_gru(const Recurrent& op, const CellRow& row) { HWY_DYNAMIC_DISPATCH(RunCell)(op, row, true); }

}  // namespace inferry::cpu
#endif
