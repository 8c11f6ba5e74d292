#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/error.h"
#include "inferry/options.h"
#include "inferry/signature.h"
#include "inferry/tensor.h"

namespace inferry {

class Source;
class Session;

// A model read into memory; nothing refers to its files any longer. Copies share it.
class INFERRY_API Model {
 public:
  std::string format() const;
  const std::vector<Signature>& signatures() const;
  // An empty name means the default signature, or the only one. Throws not_found, listing those that exist.
  const Signature& signature(std::string_view name = {}) const;
  std::vector<UnsupportedOp> unsupported_ops() const;
  size_t weight_bytes() const;
  // Whether a run may change what later runs answer.
  bool has_state() const;

  // The same model with other shapes for the named inputs, where -1 is any size. Throws if they do not fit its graph.
  [[nodiscard]] Model reshaped(const std::map<std::string, Shape>& shapes) const;
  // The same model with the `signatures` that an inferry.yaml names. Core::read_model applies the one beside the model.
  [[nodiscard]] Model with_signatures_from(const std::filesystem::path& file) const;

 private:
  friend class Core;
  friend struct ModelWriter;
  explicit Model(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
};

class InferRequest;

// A model made ready for one device. Copies share it, and any number of threads may use it at once.
class INFERRY_API CompiledModel {
 public:
  const std::vector<Signature>& signatures() const;
  const Signature& signature(std::string_view name = {}) const;

  // Whether a run may change what later runs answer.
  bool has_state() const;

  InferRequest create_infer_request(std::string_view signature = {}) const;
  // Runs the default signature.
  TensorMap operator()(const TensorMap& inputs, const RunOptions& options = {}) const;

 private:
  friend class Core;
  explicit CompiledModel(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  std::shared_ptr<Session> session_;
};

// The inputs and outputs of one call, for one thread at a time. It can be run again and again.
// A name is an alias in the request's signature, or the name of any tensor in the model.
class INFERRY_API InferRequest {
 public:
  // The tensor is not copied, and is never written to.
  void set_input(std::string_view name, Tensor tensor);
  // Computes only these. Without this call, or given none, the outputs are the signature's.
  void select_outputs(std::vector<std::string> names);

  // Whether calls like this one may be joined along the first axis: row i of each output is shown to follow from row i
  // of the inputs alone, for any number of rows. That holds for these inner sizes, and these values of scalar inputs.
  bool keeps_rows_apart() const;
  // Where each node of this call would run. The inputs must be set, but nothing is computed.
  std::vector<Placement> placement() const;

  // The results belong to the caller: later runs leave them alone.
  const TensorMap& infer(const RunOptions& options = {});
  const Tensor& output(std::string_view name) const;
  const std::vector<std::string>& output_names() const { return output_names_; }

 private:
  friend class CompiledModel;
  InferRequest(std::shared_ptr<Session> session, const Signature& signature);

  std::shared_ptr<Session> session_;
  const Signature* signature_;
  TensorMap feeds_;  // By tensor name.
  std::vector<std::string> output_names_;
  std::vector<std::string> fetches_;  // The tensor behind each of output_names_.
  TensorMap outputs_;
};

// The way in: lists devices, reads models and compiles them.
class INFERRY_API Core {
 public:
  std::vector<Device> devices() const;
  // The name may be in any letter case, or "auto" for the best device. Throws not_found, listing those that exist.
  Device device(std::string_view name) const;

  // `path` is a model's file or a folder that holds one model. The content decides the format.
  Model read_model(const std::filesystem::path& path, const ReadOptions& options = {}) const;
  // `weights` is the .bin file of an IR model or the .params file of an MXNet one.
  Model read_model(std::span<const std::byte> bytes, std::span<const std::byte> weights = {}) const;

  CompiledModel compile_model(const Model& model, const CompileOptions& options = {}) const;
  // With `signatures_only` and no other copy of the Model, each weight is freed as soon as it has been packed.
  CompiledModel compile_model(Model&& model, const CompileOptions& options = {}) const;
};

INFERRY_API std::string version();

}  // namespace inferry
