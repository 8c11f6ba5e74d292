#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/answer.h"
#include "inferry/core.h"

namespace inferry {

namespace pipeline {
class Steps;
struct Inputs;
}  // namespace pipeline

// Items made ready for the model. Nothing here refers to their bytes.
struct Prepared {
  // One for each input that has a step, as a batch of one.
  TensorMap tensors;
  // What answers need to know of the items, such as a picture's size or the places of a text's tokens.
  std::shared_ptr<const pipeline::Inputs> inputs;
};

// What became of one member of a batch.
using Outcome = std::variant<Answers, Error>;

// A model with the steps before and after it that its inferry.yaml declares: pictures and text in, answers out.
// Copies share it, and any number of threads may use it at once.
class INFERRY_API Pipeline {
 public:
  // The inferry.yaml beside a model's file or in a model's folder. find_file() is empty if there is none.
  static std::filesystem::path file_for(const std::filesystem::path& model_path);
  static std::optional<std::filesystem::path> find_file(const std::filesystem::path& model_path);

  // Empty if the file declares no pipeline. Throws if the file is wrong or does not fit the model.
  static std::optional<Pipeline> read(const std::filesystem::path& file, const CompiledModel& model);
  // As if `yaml` were the inferry.yaml of `folder`, where the files that it names are looked for.
  static std::optional<Pipeline> parse(std::string_view yaml, const std::filesystem::path& folder,
                                       const CompiledModel& model);

  // The inputs that take an item. The pipeline fills the others itself.
  std::vector<std::string> input_names() const;
  ItemKind item_kind(std::string_view input) const;
  // False under `exif: false`, where boxes and masks are of the picture as it is stored.
  bool turns_upright(std::string_view input) const;

  Answers run(const Items& items, const RunOptions& options = {}) const;
  // For a pipeline with one input.
  Answers operator()(std::string_view item, const RunOptions& options = {}) const;
  // One outcome for each member, in order. They are worked on side by side, on up to `options.threads` threads, and
  // share runs of the model where that cannot change an answer.
  std::vector<Outcome> run_batch(std::span<const Items> batch, const RunOptions& options = {}) const;

  // run() in parts, for a caller that schedules the model itself: prepare the items, feed the tensors to signature(),
  // compute output_names(), and interpret those.
  Prepared prepare(const Items& items) const;
  const std::string& signature() const;
  const std::vector<std::string>& output_names() const;
  Answers interpret(const Prepared& prepared, const TensorMap& outputs) const;

 private:
  Pipeline(CompiledModel model, std::shared_ptr<const pipeline::Steps> steps)
      : model_(std::move(model)), steps_(std::move(steps)) {}

  CompiledModel model_;
  std::shared_ptr<const pipeline::Steps> steps_;
};

// One line, as in {"market":[{"label":"advert","score":0.98}]}.
INFERRY_API std::string to_json(const Answers& answers);
INFERRY_API std::string to_json(const Answer& answer);

// A PNG file of the picture, with its answers' masks, boxes and best classes drawn on it. `upright` is what
// Pipeline::turns_upright says of its input.
INFERRY_API std::string draw(std::string_view picture, const Answers& answers, bool upright = true);

}  // namespace inferry
