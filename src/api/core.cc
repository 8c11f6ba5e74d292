#include "inferry/core.h"

#include <algorithm>

#include "backends/devices.h"
#include "base/errors.h"
#include "engine/redeclared.h"
#include "engine/session.h"
#include "formats/formats.h"
#include "inferry/pipeline.h"
#include "pipeline/signatures.h"

namespace inferry {
namespace {

std::string tensor_name(const std::vector<Port>& ports, std::string_view name) {
  auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) port = std::ranges::find(ports, std::string(name) + ":0", &Port::tensor);
  return port != ports.end() ? port->tensor : std::string(name);
}

}  // namespace

std::string Model::format() const { return source_->format(); }
const std::vector<Signature>& Model::signatures() const { return source_->signatures(); }
const Signature& Model::signature(std::string_view name) const { return find_signature(signatures(), name); }
std::vector<UnsupportedOp> Model::unsupported_ops() const { return source_->unsupported_ops(); }
size_t Model::weight_bytes() const { return source_->weight_bytes(); }
bool Model::has_state() const { return !source_->first_state().empty(); }
Model Model::reshaped(const std::map<std::string, Shape>& shapes) const {
  return Model(reshape_inputs(source_, shapes));
}
Model Model::with_signatures_from(const std::filesystem::path& file) const {
  return Model(pipeline::with_named_signatures(source_, file));
}

bool CompiledModel::has_state() const { return session_->has_state(); }
const std::vector<Signature>& CompiledModel::signatures() const { return session_->signatures(); }
const Signature& CompiledModel::signature(std::string_view name) const { return find_signature(signatures(), name); }

InferRequest CompiledModel::create_infer_request(std::string_view signature_name) const {
  return {session_, signature(signature_name)};
}

TensorMap CompiledModel::operator()(const TensorMap& inputs, const RunOptions& options) const {
  InferRequest request = create_infer_request();
  for (const auto& [name, tensor] : inputs) request.set_input(name, tensor);
  return request.infer(options);
}

InferRequest::InferRequest(std::shared_ptr<Session> session, const Signature& signature)
    : session_(std::move(session)), signature_(&signature) {
  for (const auto& [name, tensor] : signature.defaults) set_input(name, tensor);
  select_outputs({});
}

void InferRequest::set_input(std::string_view name, Tensor tensor) {
  feeds_.insert_or_assign(tensor_name(signature_->inputs, name), std::move(tensor));
}

void InferRequest::select_outputs(std::vector<std::string> names) {
  if (names.empty()) {
    for (const Port& port : signature_->outputs) names.push_back(port.name);
  }
  fetches_.clear();
  for (const std::string& name : names) fetches_.push_back(tensor_name(signature_->outputs, name));
  output_names_ = std::move(names);
}

bool InferRequest::keeps_rows_apart() const { return session_->keeps_rows_apart(feeds_, fetches_); }

std::vector<Placement> InferRequest::placement() const { return session_->placement(feeds_, fetches_); }

const TensorMap& InferRequest::infer(const RunOptions& options) {
  outputs_.clear();
  std::vector<Tensor> results = session_->run(feeds_, fetches_, options);
  for (size_t i = 0; i < results.size(); ++i) outputs_.emplace(output_names_[i], std::move(results[i]));
  return outputs_;
}

const Tensor& InferRequest::output(std::string_view name) const {
  const auto found = outputs_.find(name);
  if (found != outputs_.end()) return found->second;
  throw not_found("the request has no output '{}'", name)
      .with_remedy(fmt::format("Call infer(), then ask for one of {}.", quoted_names(output_names_, std::identity())));
}

std::vector<Device> Core::devices() const { return list_devices(); }

Device Core::device(std::string_view name) const { return find_device(name); }

Model Core::read_model(const std::filesystem::path& path, const ReadOptions& options) const {
  const Model model(read_source(path, options));
  const std::optional<std::filesystem::path> settings = Pipeline::find_file(path);
  return settings ? model.with_signatures_from(*settings) : model;
}

Model Core::read_model(std::span<const std::byte> bytes, std::span<const std::byte> weights) const {
  return Model(read_source(bytes, weights));
}

CompiledModel Core::compile_model(const Model& model, const CompileOptions& options) const {
  return CompiledModel(std::make_shared<Session>(model.source_, options));
}

CompiledModel Core::compile_model(Model&& model, const CompileOptions& options) const {
  return CompiledModel(std::make_shared<Session>(std::move(model).source_, options));
}

std::string version() { return INFERRY_VERSION; }

}  // namespace inferry
