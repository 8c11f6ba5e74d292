#include "inferry/pipeline.h"

#include "base/errors.h"
#include "pipeline/answer_json.h"
#include "pipeline/draw.h"
#include "pipeline/steps.h"

namespace inferry {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kFileName = "inferry.yaml";

// Null if the settings declare no pipeline.
std::shared_ptr<const pipeline::Steps> read_steps(const Setting& root, const CompiledModel& model) {
  auto steps = pipeline::Steps::read(root, [&](std::string_view name) { return model.signature(name); });
  return steps ? std::make_shared<const pipeline::Steps>(std::move(*steps)) : nullptr;
}

}  // namespace

fs::path Pipeline::file_for(const fs::path& model_path) {
  std::error_code ignored;
  return (fs::is_directory(model_path, ignored) ? model_path : model_path.parent_path()) / kFileName;
}

std::optional<fs::path> Pipeline::find_file(const fs::path& model_path) {
  std::error_code ignored;
  fs::path file = file_for(model_path);
  return fs::exists(fs::symlink_status(file, ignored)) ? std::optional(std::move(file)) : std::nullopt;
}

std::optional<Pipeline> Pipeline::read(const fs::path& file, const CompiledModel& model) {
  auto steps = read_steps(Setting::read(file), model);
  return steps ? std::optional(Pipeline(model, std::move(steps))) : std::nullopt;
}

std::optional<Pipeline> Pipeline::parse(std::string_view yaml, const fs::path& folder, const CompiledModel& model) {
  auto steps = read_steps(Setting::parse(std::string(yaml), folder / kFileName), model);
  return steps ? std::optional(Pipeline(model, std::move(steps))) : std::nullopt;
}

std::vector<std::string> Pipeline::input_names() const { return steps_->item_names(); }

ItemKind Pipeline::item_kind(std::string_view input) const {
  const auto& kinds = steps_->scope().item_kinds;
  if (const auto found = kinds.find(input); found != kinds.end()) return found->second;
  throw not_found("the pipeline takes no item for '{}'", input)
      .with_remedy(fmt::format("It takes {}.", quoted_names(input_names(), std::identity())));
}

bool Pipeline::turns_upright(std::string_view input) const {
  return item_kind(input) == ItemKind::picture && steps_->turns_upright(input);
}

const std::string& Pipeline::signature() const { return steps_->scope().signature.name; }

const std::vector<std::string>& Pipeline::output_names() const { return steps_->scope().computed; }

Prepared Pipeline::prepare(const Items& items) const {
  Prepared prepared{.inputs = std::make_shared<const pipeline::Inputs>(steps_->prepare(items))};
  for (const auto& [name, input] : *prepared.inputs) prepared.tensors.emplace(name, input.tensor);
  return prepared;
}

Answers Pipeline::interpret(const Prepared& prepared, const TensorMap& outputs) const {
  if (!prepared.inputs) throw invalid("the items were not prepared").with_remedy("Call prepare() first.");
  return steps_->interpret(*prepared.inputs, outputs);
}

Answers Pipeline::run(const Items& items, const RunOptions& options) const {
  const Prepared prepared = prepare(items);
  InferRequest request = model_.create_infer_request(signature());
  for (const auto& [name, tensor] : prepared.tensors) request.set_input(name, tensor);
  request.select_outputs(output_names());
  return interpret(prepared, request.infer(options));
}

Answers Pipeline::operator()(std::string_view item, const RunOptions& options) const {
  return run({{input_names().front(), item}}, options);
}

std::string to_json(const Answers& answers) {
  JsonWriter json;
  json.begin_object();
  for (const auto& [name, answer] : answers) pipeline::write_answer(json.key(name), answer);
  return json.end_object().take();
}

std::string to_json(const Answer& answer) {
  JsonWriter json;
  pipeline::write_answer(json, answer);
  return json.take();
}

std::string draw(std::string_view picture, const Answers& answers, bool upright) {
  return pipeline::draw(picture, answers, upright);
}

}  // namespace inferry
