#include "backends/gpu/cuda/convolutions.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "inferry/error.h"

namespace inferry::gpu::cuda {
namespace {

using Sizes = std::vector<int64_t>;
using Axis = Convolution::Axis;

constexpr size_t kMostCandidates = 8;

// cuDNN knows a tensor by a number: for a buffer, one more than its position.
int64_t id_of(int position) { return position + 1; }

int64_t product_of(const Sizes& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

// cuDNN takes two axes or three.
std::span<const Axis> axes_of(const Convolution& conv) {
  const Axis& first = conv.axes.front();
  return std::span(conv.axes).last(first.input == 1 && first.output == 1 && first.size == 1 && first.before == 0 ? 2
                                                                                                                 : 3);
}

Sizes each_axis(const Convolution& conv, int64_t Axis::* field, Sizes leading = {}) {
  for (const Axis& axis : axes_of(conv)) leading.push_back(axis.*field);
  return leading;
}

Sizes input_sizes(const Convolution& conv) { return each_axis(conv, &Axis::input, {conv.batch, conv.channels}); }
Sizes output_sizes(const Convolution& conv) { return each_axis(conv, &Axis::output, {conv.batch, conv.outputs}); }
Sizes weight_sizes(const Convolution& conv) {
  return each_axis(conv, &Axis::size, {conv.outputs, conv.channels / conv.groups});
}

// Sizes are given channels-first, and the strides make them channels-last.
Descriptor describe_tensor(int position, const Sizes& sizes, const Task::Terms& terms) {
  Sizes strides(sizes.size(), 1);
  int64_t stride = sizes[1];
  for (size_t axis = sizes.size() - 1; axis >= 2; stride *= sizes[axis--]) strides[axis] = stride;
  strides[0] = stride;
  const bool is_virtual = position >= Task::kBufferCount;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, Sizes{id_of(position)})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           std::vector{terms.is_half && !is_virtual ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, Sizes{is_virtual ? 16 : terms.alignment})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, std::vector{static_cast<uint8_t>(is_virtual)})
      .finalize();
}

Descriptor describe_window(const Convolution& conv) {
  Sizes after;
  for (const Axis& axis : axes_of(conv)) {
    // Any padding that gives this many outputs will do, and most engines want the same on both sides.
    const int64_t least =
        (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1 - axis.input - axis.before;
    after.push_back(std::clamp(axis.before, least, least + axis.stride - 1));
  }
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, std::vector{CUDNN_CROSS_CORRELATION})
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, Sizes{std::ssize(after)})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, each_axis(conv, &Axis::before))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, after)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, each_axis(conv, &Axis::dilation))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, each_axis(conv, &Axis::stride))
      .finalize();
}

// With an addend it adds, and without one it is a relu.
Descriptor describe_pointwise(const Descriptor& x, const Descriptor* addend, const Descriptor& y) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
           std::vector{addend != nullptr ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD})
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT});
  if (addend == nullptr)
    function.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, std::vector{CUDNN_PROPAGATE_NAN});
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function.finalize()})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {y});
  if (addend != nullptr) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*addend});
  return operation.finalize();
}

// Fills the start of `values`, and returns how many the attribute has.
template <class T>
int64_t read(const Descriptor& descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
             std::span<T> values) {
  int64_t count = 0;
  check(cudnnBackendGetAttribute(descriptor.get(), name, type, std::ssize(values), &count,
                                 static_cast<void*>(values.data())),
        "cudnnBackendGetAttribute");
  return count;
}

// The best first.
std::vector<Descriptor> engine_configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{mode})
      .finalize();
  std::vector<cudnnBackendDescriptor_t> handles;
  const auto read_results = [&] {
    return read(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::span(handles));
  };
  std::vector<Descriptor> results;
  for (int64_t left = read_results(); left > 0; --left)
    handles.push_back(results.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  if (!results.empty()) results.erase(results.begin() + std::min(read_results(), std::ssize(results)), results.end());
  return results;
}

// Tensor cores would round float32 to TF32. Winograd's and Fourier's transforms spread an outlier over a whole tile.
bool keeps_precision(const Descriptor& configuration, const Task::Terms& terms) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t handle = engine.get();
  read(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::span(&handle, 1));
  std::vector notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  read(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::span(notes));
  const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(notes, note) > 0; };
  if (has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) || has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) return false;
  if (terms.is_half) return true;
  return std::ranges::none_of(std::array{CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
                                         CUDNN_NUMERICAL_NOTE_WINOGRAD, CUDNN_NUMERICAL_NOTE_FFT},
                              has) &&
         (!terms.has_relu || has(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP));
}

class Convolver final : public Launcher {
 public:
  Convolver(const Stream& stream, Descriptor graph, const Descriptor& configuration) : graph_(std::move(graph)) {
    plan_.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{stream.cudnn()})
        .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration})
        .finalize();
    read(plan_, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, std::span(&workspace_bytes_, 1));
  }

  size_t workspace_bytes() const override { return static_cast<size_t>(workspace_bytes_); }

  void launch(const Stream& stream, const Command& command) const override {
    Sizes ids;
    std::vector<void*> pointers;
    for (int position = 0; position < Task::kWorkspace; ++position) {
      if (command.buffers[position].memory == nullptr) continue;
      ids.push_back(id_of(position));
      pointers.push_back(pointer_to(command.buffers[position]));
    }
    Descriptor buffers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    buffers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
             std::vector<void*>{pointer_to(command.buffers[Task::kWorkspace])})
        .finalize();
    const std::scoped_lock lock(launching_);
    check(cudnnBackendExecute(stream.cudnn(), plan_.get(), buffers.get()), "cudnnBackendExecute");
  }

 private:
  Descriptor graph_;
  Descriptor plan_{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
  int64_t workspace_bytes_ = 0;
  mutable std::mutex launching_;  // Not every engine's plan may be used by two threads at once.
};

// cuDNN refuses a graph or an engine that it does not support at whichever call finds that out.
void unless_refused(const std::function<void()>& work) try { work(); } catch (const Error& error) {
  if (error.status() == Status::resource_exhausted) throw;
}

}  // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t handle = nullptr;
  check(cudnnBackendCreateDescriptor(type, &handle), "cudnnBackendCreateDescriptor");
  handle_.reset(handle, cudnnBackendDestroyDescriptor);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& parts) {
  std::vector<cudnnBackendDescriptor_t> handles;
  handles.reserve(parts.size());
  for (const Descriptor& part : parts) handles.push_back(parts_->emplace_back(part).get());
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles);
}

Descriptor& Descriptor::finalize() {
  check(cudnnBackendFinalize(get()), "cudnnBackendFinalize");
  return *this;
}

std::vector<Descriptor> describe_operations(const Convolution& conv, const Task::Terms& terms) {
  const Sizes sizes = output_sizes(conv);
  int steps_left = int{terms.has_residual} + int{terms.has_bias} + int{terms.has_relu};
  const auto next_result = [&] {
    const int position = steps_left == 0 ? Task::kOutput : Task::kBufferCount + steps_left;
    --steps_left;
    return describe_tensor(position, sizes, terms);
  };

  Descriptor result = next_result();
  std::vector<Descriptor> operations{
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {describe_tensor(Task::kLeft, input_sizes(conv), terms)})
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {describe_tensor(Task::kRight, weight_sizes(conv), terms)})
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {result})
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {describe_window(conv)})
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, std::vector{1.0F})
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, std::vector{0.0F})
          .finalize()};
  const auto then = [&](const std::optional<Descriptor>& addend) {
    const Descriptor before = std::exchange(result, next_result());
    operations.push_back(describe_pointwise(before, addend ? &*addend : nullptr, result));
  };
  Sizes bias_sizes(sizes.size(), 1);
  bias_sizes[1] = conv.outputs;
  if (terms.has_residual) then(describe_tensor(Task::kResidual, sizes, terms));
  if (terms.has_bias) then(describe_tensor(Task::kBias, bias_sizes, terms));
  if (terms.has_relu) then(std::nullopt);
  return operations;
}

std::unique_ptr<Launcher> prepare(const Stream& stream, const Convolution& conv, const Task::Terms& terms) {
  Candidates candidates;
  // The fallback engines may be slow, so they are tried only for the bare sums.
  const bool is_bare = !terms.has_bias && !terms.has_residual && !terms.has_relu;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    if (mode == CUDNN_HEUR_MODE_FALLBACK && (!is_bare || !candidates.empty())) break;
    unless_refused([&] {
      Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
      graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe_operations(conv, terms))
          .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{stream.cudnn()})
          .finalize();
      for (const Descriptor& configuration : engine_configurations(graph, mode)) {
        unless_refused([&] {
          if (candidates.size() == kMostCandidates || !keeps_precision(configuration, terms)) return;
          auto candidate = std::make_unique<Convolver>(stream, graph, configuration);
          if (std::cmp_less_equal(candidate->workspace_bytes(), terms.workspace_limit))
            candidates.push_back(std::move(candidate));
        });
      }
    });
  }
  return quickest(stream, std::move(candidates), terms, product_of(input_sizes(conv)), product_of(weight_sizes(conv)),
                  product_of(output_sizes(conv)));
}

}  // namespace inferry::gpu::cuda
