#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "inferry/core.h"
#include "serving/archive/archive.h"

namespace inferry::serving {

struct CachedModel {
  std::string format;
  CompiledModel compiled;
};

// The models of one archive, each loaded once however many workers run it. Any thread may call it.
class ModelCache {
 public:
  explicit ModelCache(CompileOptions options) : options_(std::move(options)) {}

  // An empty `device` is that of the options. With `any_node`, a call may ask for more than the model's own outputs.
  CachedModel get(const ModelFiles& files, const std::string& device = {}, bool any_node = false);

 private:
  CompileOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<std::filesystem::path, std::filesystem::path, std::string, bool>, CachedModel> models_;
};

}  // namespace inferry::serving
