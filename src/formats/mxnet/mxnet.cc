#include "formats/mxnet/mxnet.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "formats/mxnet/inputs.h"
#include "formats/mxnet/params.h"
#include "formats/mxnet/source.h"

namespace inferry::mxnet {
namespace {

namespace fs = std::filesystem;

// A file named PREFIX-EPOCH.params, or PREFIX.params.
struct Checkpoint {
  std::string prefix;
  std::optional<uint64_t> epoch;
};

Checkpoint checkpoint_of(const fs::path& weights) {
  const std::string stem = weights.stem().string();
  const size_t dash = stem.rfind('-');
  if (dash == std::string::npos) return {stem};
  const auto epoch = to_number<uint64_t>(std::string_view(stem).substr(dash + 1));
  if (!epoch) return {stem};
  return {stem.substr(0, dash), epoch};
}

std::string prefix_of(const fs::path& symbol) {
  const std::string name = symbol.filename().string();
  return name.ends_with(kSymbolEnding) ? name.substr(0, name.size() - kSymbolEnding.size()) : symbol.stem().string();
}

std::vector<fs::path> params_files_beside(const fs::path& symbol) {
  std::vector<fs::path> files;
  std::error_code problem;
  for (fs::directory_iterator entry(symbol.has_parent_path() ? symbol.parent_path() : ".", problem);
       !problem && entry != fs::directory_iterator(); entry.increment(problem)) {
    if (entry->path().extension() == ".params") files.push_back(symbol.parent_path() / entry->path().filename());
  }
  std::ranges::sort(files);
  return files;
}

// Empty if there is none.
fs::path latest_epoch(const fs::path& symbol) {
  const std::string prefix = prefix_of(symbol);
  fs::path latest;
  std::optional<uint64_t> latest_number;
  for (const fs::path& file : params_files_beside(symbol)) {
    const Checkpoint checkpoint = file.stem() == prefix ? Checkpoint{prefix} : checkpoint_of(file);
    if (checkpoint.prefix != prefix || (!latest.empty() && checkpoint.epoch < latest_number)) continue;
    latest = file;
    latest_number = checkpoint.epoch;
  }
  return latest;
}

[[noreturn]] void refuse_without_weights(const fs::path& symbol) {
  constexpr size_t kMostListed = 3;
  std::vector<fs::path> others = params_files_beside(symbol);
  others.resize(std::min(others.size(), kMostListed));
  const std::string listed = quoted_names(others, [](const fs::path& file) { return file.filename().string(); });
  throw not_found("its weights are missing: there is no '{}-EPOCH.params' beside it", prefix_of(symbol))
      .with_remedy(fmt::format("Put that file there, or name the weights with --weights{}.",
                               others.empty() ? "" : " (the folder has " + listed + ")"));
}

void require_weights(const Symbol& symbol, const TensorMap& stored, const std::string& subject) {
  const std::vector<std::string> absent = absent_weights(symbol, stored);
  if (absent.empty()) return;
  const auto is_by_structure = [](const auto& entry) {
    return entry.first.ends_with(".weight") || entry.first == "weight";
  };
  throw invalid("it lacks the weight '{}'{}", absent.front(),
                absent.size() > 1 ? fmt::format(" and {} more", absent.size() - 1) : "")
      .about(subject)
      .with_remedy(std::ranges::any_of(stored, is_by_structure)
                       ? "Gluon's save_parameters() wrote this file: use the one that export() writes."
                       : "Use the .params file that was saved with this symbol.");
}

}  // namespace

std::shared_ptr<const Source> read(const fs::path& symbol, const fs::path& weights) try {
  Symbol parsed = parse_symbol(read_file(symbol));
  const fs::path params = weights.empty() ? latest_epoch(symbol) : weights;
  if (params.empty() && !absent_weights(parsed, {}).empty()) refuse_without_weights(symbol);
  TensorMap stored = params.empty() ? TensorMap{} : read_params(params);
  require_weights(parsed, stored, params.string());
  return make_source(std::move(parsed), std::move(stored));
} catch (const Error& error) {
  throw error.about(symbol.string());
}

std::shared_ptr<const Source> read_from_memory(std::string_view symbol, std::string_view weights) {
  Symbol parsed = parse_symbol(symbol);
  TensorMap stored = weights.empty() ? TensorMap{} : parse_params(weights);
  require_weights(parsed, stored, "the MXNet model");
  return make_source(std::move(parsed), std::move(stored));
}

std::shared_ptr<const Source> read_epoch(const fs::path& weights) {
  const std::string prefix = checkpoint_of(weights).prefix;
  const std::optional<fs::path> symbol = symbol_of_prefix(weights.parent_path() / prefix);
  if (!symbol) {
    throw invalid("this file has MXNet weights but no graph, and there is no '{}{}' beside it", prefix, kSymbolEnding)
        .with_remedy("Give the symbol file as the model, and this one with --weights.");
  }
  return read(*symbol, weights);
}

}  // namespace inferry::mxnet
