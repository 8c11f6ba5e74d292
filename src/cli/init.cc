#include "base/errors.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/init_steps.h"
#include "cli/model_argument.h"
#include "cli/trial_items.h"
#include "inferry/pipeline.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

// The outputs' true shapes and ranges say more than their declarations. Empty if the guessed inputs do not work.
TensorMap try_inputs(const std::string& yaml, const fs::path& folder, const CompiledModel& model) {
  TensorMap samples;
  try {
    const std::optional<Pipeline> pipeline = Pipeline::parse(yaml, folder, model);
    if (!pipeline) return samples;
    for (const auto& [name, answer] : pipeline->run(trial_items(*pipeline)))
      samples.emplace(name, std::get<Tensor>(answer));
  } catch (const Error&) {
    return {};
  }
  return samples;
}

}  // namespace

void init(const CallArguments& call, bool prints) {
  if (call.model.archive && !prints) {
    throw invalid("an archive cannot be added to")
        .with_remedy("Use --print, or give the folder that it was packed from.");
  }
  if (const auto existing = find_settings(call.model); existing && !prints) {
    throw invalid("the file exists already").about(existing->string()).with_remedy("Remove it, or use --print.");
  }
  const Core core;
  const CompiledModel model = core.compile_model(read_model(call.model), {.signatures_only = true});
  const Signature& signature = model.signature(call.signature);
  // Beside the versions, it serves those to come too.
  const fs::path file = Pipeline::file_for(call.model.versions.value_or(call.model.path));

  std::string yaml =
      "# These steps are guessed from the model's names and shapes. Make them those that it was trained with.\n";
  if (signature.name != kDefaultSignature) yaml += fmt::format("signature: {}\n", yaml_text(signature.name));
  yaml += guess_inputs(signature, with_declared_sizes(signature, call.model), file.parent_path());
  yaml += guess_outputs(signature, try_inputs(yaml, file.parent_path(), model), file.parent_path());
  if (prints) {
    fmt::print("{}", yaml);
  } else {
    write_file(file, yaml);
    fmt::print("Wrote {}. Check its steps against the model's training code.\n", file.string());
  }
  try {
    Pipeline::parse(yaml, file.parent_path(), model);
  } catch (const Error& error) {
    fmt::print(stderr, "It needs an edit before it works: {}\n", error.what());
  }
}

}  // namespace inferry::cli
