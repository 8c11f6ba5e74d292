#include "inferry/pipeline.h"

#include "base/json_writer.h"
#include "pipeline/steps.h"

namespace inferry {

namespace fs = std::filesystem;

std::optional<fs::path> Pipeline::find_file(const fs::path& model_path) {
  std::error_code ignored;
  fs::path file = (fs::is_directory(model_path, ignored) ? model_path : model_path.parent_path()) / "inferry.yaml";
  return fs::exists(fs::symlink_status(file, ignored)) ? std::optional(std::move(file)) : std::nullopt;
}

std::optional<Pipeline> Pipeline::read(const fs::path& file, const CompiledModel& model) {
  auto steps = pipeline::Steps::read(file, [&](std::string_view name) { return model.signature(name); });
  if (!steps) return std::nullopt;
  return Pipeline(model, std::make_shared<const pipeline::Steps>(std::move(*steps)));
}

std::vector<std::string> Pipeline::input_names() const { return steps_->input_names(); }

Answers Pipeline::run(const Items& items, const RunOptions& options) const {
  InferRequest request = model_.create_infer_request(steps_->signature());
  for (const auto& [name, tensor] : steps_->prepare(items)) request.set_input(name, tensor);
  request.select_outputs(steps_->output_names());
  return steps_->interpret(request.infer(options));
}

Answers Pipeline::operator()(std::string_view item, const RunOptions& options) const {
  return run({{input_names().front(), item}}, options);
}

std::string to_json(const Answers& answers) {
  JsonWriter json;
  json.begin_object();
  for (const auto& [name, answer] : answers) {
    if (const auto* tensor = std::get_if<Tensor>(&answer)) {
      json.field(name, *tensor);
      continue;
    }
    json.key(name).begin_array();
    for (const ClassScore& entry : std::get<Classification>(answer)) {
      json.begin_object().field("label", entry.label).field("score", entry.score).end_object();
    }
    json.end_array();
  }
  return json.end_object().take();
}

}  // namespace inferry
