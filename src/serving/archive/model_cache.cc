#include "serving/archive/model_cache.h"

#include "serving/loading.h"

namespace inferry::serving {
namespace {

CachedModel load(const ModelFiles& files, const CompileOptions& options) {
  const Core core;
  Model model = core.read_model(files.path, {.weights = files.weights});
  return {model.format(), core.compile_model(std::move(model), options)};
}

}  // namespace

CachedModel ModelCache::get(const ModelFiles& files, const std::string& device, bool any_node) {
  CompileOptions options = options_;
  if (!device.empty()) options.device = device;
  options.signatures_only = !any_node;
  std::error_code ignored;
  const std::tuple key(weakly_canonical(files.path, ignored), weakly_canonical(files.weights, ignored), options.device,
                       any_node);

  const std::lock_guard lock(mutex_);
  if (const auto known = models_.find(key); known != models_.end()) return known->second;
  CachedModel model = load(files, options);
  return_free_memory();
  return models_.emplace(key, std::move(model)).first->second;
}

}  // namespace inferry::serving
