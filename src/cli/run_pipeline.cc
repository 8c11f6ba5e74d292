#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>

#include "base/errors.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "cli/commands.h"
#include "cli/model_argument.h"
#include "inferry/pipeline.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

// One line on stderr, if that is a terminal. It is wiped before anything else is printed.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void show(double share, size_t items) {
    if (isatty(STDERR_FILENO) == 0 || share >= 1) return;
    constexpr size_t kWidth = 30;
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    fmt::print(stderr, "\r[{:<{}}] {:2}%  {} done, {:.0f} s left",
               std::string(static_cast<size_t>(share * kWidth), '#'), kWidth, static_cast<int>(share * 100), items,
               seconds * (1 - share) / share);
    shown_ = true;
  }

  void wipe() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool shown_ = false;
};

Pipeline load_pipeline(const CallArguments& call) {
  const Core core;
  CompileOptions options = call.compile;
  options.signatures_only = true;
  const CompiledModel model = core.compile_model(read_model(call.model), options);
  const auto settings = find_settings(call.model);
  const auto pipeline = settings ? Pipeline::read(*settings, model) : std::nullopt;
  if (!pipeline) {
    throw invalid("the model has no pipeline to turn files into tensors")
        .about(call.model.path)
        .with_remedy("Start one with `inferry init`, or give tensors with --input NAME=FILE.npy.");
  }
  if (const auto names = pipeline->input_names(); names.size() > 1) {
    throw invalid("the pipeline takes {} at once, and `run` gives it one item", quoted_names(names, std::identity()))
        .with_remedy("Serve the model, or call it through the library.");
  }
  return *pipeline;
}

void check_drawing(const ItemArguments& arguments, ItemKind kind) {
  std::error_code ignored;
  if (kind != ItemKind::picture || arguments.paths.size() != 1 || fs::is_directory(arguments.paths[0], ignored)) {
    throw invalid("--draw needs one picture").with_remedy("Name one file.");
  }
  const fs::path extension = fs::path(arguments.drawing).extension();
  if ((extension != ".png" && extension != ".PNG") || fs::equivalent(arguments.drawing, arguments.paths[0], ignored)) {
    throw invalid("--draw cannot write '{}'", arguments.drawing)
        .with_remedy("Name a .png file other than the picture itself.");
  }
}

// An item that failed, or that was found in a folder, says where it came from.
std::string line_for(const Item& item, const Outcome& outcome) {
  const auto* const answers = std::get_if<Answers>(&outcome);
  JsonWriter json;
  json.begin_object();
  if (answers == nullptr) json.field("error", std::get<Error>(outcome).what());
  const auto free_key = [&](std::string key) {
    while (answers != nullptr && answers->contains(key)) key.insert(0, 1, '_');
    return key;
  };
  if (answers == nullptr || item.from_folder) {
    if (!item.file.empty()) json.field(free_key("file"), item.file);
    if (item.line > 0) json.field(free_key("line"), item.line);
  }
  if (answers != nullptr) {
    for (const auto& [name, answer] : *answers) json.key(name).raw(to_json(answer));
  }
  return json.end_object().take();
}

}  // namespace

void run_items(const CallArguments& call, const ItemArguments& arguments) {
  const Pipeline pipeline = load_pipeline(call);
  const std::string input = pipeline.input_names().front();
  const ItemKind kind = pipeline.item_kind(input);
  if (!arguments.drawing.empty()) check_drawing(arguments, kind);

  ProgressBar progress;
  size_t count = 0;
  size_t failures = 0;
  for_each_batch(arguments, kind, [&](const std::vector<Item>& items) {
    std::vector<Items> batch;
    for (const Item& item : items) {
      if (!item.failure) batch.push_back({{input, item.bytes}});
    }
    std::vector<Outcome> outcomes = pipeline.run_batch(batch, {.threads = call.compile.threads});
    progress.wipe();
    for (auto next = outcomes.begin(); const Item& item : items) {
      const Outcome outcome = item.failure ? Outcome(*item.failure) : std::move(*next++);
      fmt::print("{}\n", line_for(item, outcome));
      if (std::holds_alternative<Error>(outcome)) {
        ++failures;
      } else if (!arguments.drawing.empty()) {
        write_file(arguments.drawing, draw(item.bytes, std::get<Answers>(outcome), pipeline.turns_upright(input)));
      }
    }
    std::fflush(stdout);
    progress.show(items.back().progress, count += items.size());
  });
  if (failures > 0) {
    throw invalid("{} of {} {} failed", failures, count, kind == ItemKind::picture ? "files" : "texts")
        .with_remedy("Their lines give the reasons.");
  }
}

}  // namespace inferry::cli
