#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "graph/type.h"

namespace inferry {

class Graph;

// What a shape rule sees. It reads the inputs' types, throws if they cannot fit, and adds one type for each output.
// A size that depends on data the rule cannot see is Dim::unknown(); ranks are always known.
class Infer {
 public:
  explicit Infer(std::span<const Type* const> inputs) : inputs_(inputs) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  // Throws if the input is missing or is a list.
  const Type& input(int index) const;
  // The same, for ops that take lists too.
  const Type& any_input(int index) const;

  void output(Type type) { outputs_.push_back(std::move(type)); }
  void output(ElementType element, Dims dims) { outputs_.push_back({element, std::move(dims)}); }
  std::vector<Type> take_outputs() { return std::move(outputs_); }

 private:
  std::span<const Type* const> inputs_;
  std::vector<Type> outputs_;
};

// What an evaluation sees. The shape rule has just accepted these very shapes, so only the content is left to check.
class Eval {
 public:
  // The inputs and outputs are positions in `slots`.
  Eval(Tensor* slots, std::span<const int> inputs, std::span<const int> outputs)
      : slots_(slots), inputs_(inputs), outputs_(outputs) {}
  virtual ~Eval() = default;

  int input_count() const { return static_cast<int>(inputs_.size()); }
  const Tensor& input(int index) const { return slots_[inputs_[index]]; }
  // The input, moved out if nothing reads it later, so that a sole owner can update it in place.
  virtual Tensor take_input(int index) { return input(index); }

  // Allocated and uninitialised. An op with OpTraits::makes_outputs assigns tensors that own their memory instead.
  int output_count() const { return static_cast<int>(outputs_.size()); }
  Tensor& output(int index = 0) const { return slots_[outputs_[index]]; }

  // Aligned working memory, valid until the evaluation returns. Not for use inside parallel_for.
  // Each worker has its own from step to step, which therefore stays in its core's cache.
  template <class T>
  T* scratch(int64_t count, int worker = 0) {
    return static_cast<T*>(scratch_bytes(count, sizeof(T), worker));
  }

  // Calls task(index, worker) for each index below `count`. Calls that overlap have different workers, below threads().
  virtual int threads() const { return 1; }
  virtual void parallel_for(int64_t count, FunctionRef<void(int64_t, int)> task);

  // Runs one of the op's bodies, consuming `inputs`. Throws if the run has been cancelled or is past its deadline.
  virtual void call(int body, std::span<Tensor> inputs, std::span<Tensor> outputs);

 protected:
  virtual void* scratch_bytes(int64_t count, size_t element_size, int worker) = 0;

 private:
  Tensor* slots_;
  std::span<const int> inputs_;
  std::span<const int> outputs_;
};

struct OpTraits {
  // The output is the first input's memory under another shape. Such an op has no evaluate().
  bool is_view = false;
  // evaluate() assigns its outputs, because they are lists or have sizes that only the data decides.
  bool makes_outputs = false;
  // Stateful or random: it keeps its order, and is never folded or merged.
  bool is_stateful = false;
};

// An op is a plain struct of attributes, compared with ==, with a name, a shape rule and an evaluation:
//
//   struct Concat {
//     static constexpr std::string_view name = "Concat";
//     int axis = 0;
//     void infer(Infer& in) const;
//     void evaluate(Eval& io) const;
//     bool operator==(const Concat&) const = default;
//   };
//
// It may also have `static constexpr OpTraits traits`, `std::string describe() const` for profiles and printed graphs,
// and `Bodies bodies` if it runs subgraphs.
template <class T>
concept OpDefinition = std::equality_comparable<T> && requires(const T op, Infer in) {
  { T::name } -> std::convertible_to<std::string_view>;
  op.infer(in);
};

using Bodies = std::vector<std::shared_ptr<const Graph>>;

// Holds any op, immutably.
class Op {
 public:
  template <OpDefinition T>
  Op(T definition) : held_(std::make_shared<const Holder<T>>(std::move(definition))) {}

  std::string_view name() const { return held_->name; }
  const OpTraits& traits() const { return held_->traits; }
  // The name, and what the op adds to it.
  std::string describe() const { return held_->describe(); }
  std::vector<Type> infer(std::span<const Type* const> inputs) const;
  void evaluate(Eval& io) const { held_->evaluate(io); }

  std::span<const std::shared_ptr<const Graph>> bodies() const { return held_->bodies(); }
  Op with_bodies(Bodies bodies) const { return held_->with_bodies(std::move(bodies)); }

  // The definition if it is a T, otherwise null.
  template <class T>
  const T* as() const {
    return held_->id == &kId<T> ? &static_cast<const Holder<T>&>(*held_).definition : nullptr;
  }
  bool operator==(const Op& other) const { return held_->equals(other); }

 private:
  template <class T>
  static constexpr char kId = 0;

  struct Held {
    const void* id = nullptr;
    std::string_view name;
    OpTraits traits;

    virtual ~Held() = default;
    virtual std::string describe() const = 0;
    virtual void infer(Infer& in) const = 0;
    virtual void evaluate(Eval& io) const = 0;
    virtual std::span<const std::shared_ptr<const Graph>> bodies() const = 0;
    virtual Op with_bodies(Bodies bodies) const = 0;
    virtual bool equals(const Op& other) const = 0;
  };

  template <class T>
  struct Holder final : Held {
    T definition;

    explicit Holder(T op) : definition(std::move(op)) {
      id = &kId<T>;
      name = T::name;
      if constexpr (requires { T::traits; }) traits = T::traits;
    }
    std::string describe() const override {
      if constexpr (requires { definition.describe(); }) return std::string(name) + ' ' + definition.describe();
      return std::string(name);
    }
    void infer(Infer& in) const override { definition.infer(in); }
    void evaluate([[maybe_unused]] Eval& io) const override {
      if constexpr (requires { definition.evaluate(io); }) definition.evaluate(io);
    }
    std::span<const std::shared_ptr<const Graph>> bodies() const override {
      if constexpr (requires { definition.bodies; }) return definition.bodies;
      return {};
    }
    Op with_bodies([[maybe_unused]] Bodies bodies) const override {
      T changed = definition;
      if constexpr (requires { definition.bodies; }) changed.bodies = std::move(bodies);
      return changed;
    }
    bool equals(const Op& other) const override {
      const T* theirs = other.as<T>();
      return theirs != nullptr && *theirs == definition;
    }
  };

  std::shared_ptr<const Held> held_;
};

// The shape to allocate for an output, once the shape rule has seen the inputs' values.
Shape output_shape(const Type& type);

// False if every output is empty, in which case evaluate() is not called.
bool has_work(const Op& op, std::span<const Type> outputs);

// Evaluates an op that has no bodies, on one thread, checking the inputs by its shape rule first.
std::vector<Tensor> evaluate(const Op& op, std::vector<Tensor> inputs);

// The outputs' values, if the op is free of state and they follow from what `inputs` and `outputs` already know.
// It declines to compute more than `max_bytes` of them.
std::optional<std::vector<Tensor>> fold(const Op& op, std::span<const Type* const> inputs,
                                        std::span<const Type> outputs, size_t max_bytes);

}  // namespace inferry
