#include "inferry/load.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/ascii.h"
#include "base/errors.h"

namespace inferry {
namespace {

template <class T>
T parse_count(std::string_view text) {
  const std::optional<T> count = to_number<T>(text);
  if (!count || text.starts_with('-')) throw invalid("'{}' is not a whole number from 0 up", text);
  return *count;
}

bool is_second_choice(std::string_view text, std::string_view first, std::string_view second) {
  if (text != first && text != second) throw invalid("it is '{}', not '{}' or '{}'", text, first, second);
  return text == second;
}

struct Option {
  std::string_view name;
  void (*set)(LoadOptions&, std::string_view value);
};

constexpr auto kOptions = std::to_array<Option>({
    {"device", [](LoadOptions& o, std::string_view value) { o.compile.device = value; }},
    {"threads", [](LoadOptions& o, std::string_view value) { o.compile.threads = parse_count<int>(value); }},
    {"precision",
     [](LoadOptions& o, std::string_view value) {
       o.compile.precision = is_second_choice(value, "exact", "fast") ? Precision::fast : Precision::exact;
     }},
    {"weight_growth_budget",
     [](LoadOptions& o, std::string_view value) { o.compile.weight_growth_budget = parse_count<size_t>(value); }},
    {"cache_budget",
     [](LoadOptions& o, std::string_view value) { o.compile.cache_budget = parse_count<size_t>(value); }},
    {"device_memory_budget",
     [](LoadOptions& o, std::string_view value) { o.compile.device_memory_budget = parse_count<size_t>(value); }},
    {"signatures_only",
     [](LoadOptions& o, std::string_view value) {
       o.compile.signatures_only = is_second_choice(value, "false", "true");
     }},
    {"weights", [](LoadOptions& o, std::string_view value) { o.read.weights = value; }},
    {"tags",
     [](LoadOptions& o, std::string_view value) {
       o.read.tags.clear();
       for (const auto tag : std::views::split(value, ',')) o.read.tags.emplace_back(tag.begin(), tag.end());
     }},
});

}  // namespace

void LoadOptions::set(std::string_view name, std::string_view value) {
  const auto* const option = std::ranges::find(kOptions, name, &Option::name);
  if (option == kOptions.end()) {
    throw invalid("there is no option '{}'", name)
        .with_remedy(fmt::format("Use one of {}.", quoted_names(kOptions, std::mem_fn(&Option::name))));
  }
  try {
    option->set(*this, value);
  } catch (const Error& error) {
    throw error.about(fmt::format("option '{}'", name));
  }
}

const Signature& LoadedModel::signature(std::string_view name) const {
  return compiled.signature(name.empty() && pipeline ? std::string_view(pipeline->signature()) : name);
}

const Pipeline& LoadedModel::require_pipeline() const {
  if (pipeline) return *pipeline;
  throw invalid("the model has no pipeline, so it takes tensors alone")
      .with_remedy("Declare one in an inferry.yaml beside the model: `inferry init` writes a start.");
}

LoadedModel load(Model model, const CompileOptions& options,
                 const std::optional<std::filesystem::path>& pipeline_beside) {
  LoadedModel loaded{model.format(), model.weight_bytes(), Core().compile_model(std::move(model), options)};
  const auto file = pipeline_beside ? Pipeline::find_file(*pipeline_beside) : std::nullopt;
  if (file) loaded.pipeline = Pipeline::read(*file, loaded.compiled);
  return loaded;
}

LoadedModel load(const std::filesystem::path& path, const LoadOptions& options) {
  return load(Core().read_model(path, options.read), options.compile, path);
}

bool belongs_to_model(std::string_view sibling, std::string_view model_file, std::string_view settings) {
  if (sibling == model_file || sibling == "inferry.yaml" || settings.find(sibling) != std::string_view::npos)
    return true;
  const auto is_named = [sibling](std::string_view stem, std::string_view ending) {
    return sibling.starts_with(stem) && sibling.substr(stem.size()) == ending;
  };
  const std::string_view stem = model_file.substr(0, model_file.rfind('.'));
  if (model_file == "saved_model.pb") return sibling == "variables" || sibling == "assets";
  // An MXNet checkpoint goes by its symbol, by an epoch or by its prefix.
  const std::string_view prefix = stem.substr(0, stem.rfind('-'));
  const auto is_epoch_of = [sibling](std::string_view start) {
    return sibling.starts_with(start) && sibling.ends_with(".params") && sibling.rfind('-') == start.size();
  };
  if (model_file.ends_with("-symbol.json")) return is_epoch_of(prefix);
  if (model_file.ends_with(".params")) return is_named(prefix, "-symbol.json");
  if (is_named(model_file, "-symbol.json") || is_epoch_of(model_file)) return true;
  if (model_file.ends_with(".meta"))
    return is_named(stem, ".index") || sibling.starts_with(std::string(stem) + ".data-");
  if (model_file.ends_with(".xml")) return is_named(stem, ".bin");
  if (model_file.ends_with(".json"))
    return sibling.starts_with(stem) && (sibling.ends_with(".h5") || sibling.ends_with(".hdf5"));
  // The names that exporters give to ONNX's external data.
  return is_named(model_file, ".data") || is_named(model_file, "_data") || is_named(stem, ".data");
}

}  // namespace inferry
