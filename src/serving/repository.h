#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "inferry/core.h"
#include "inferry/pipeline.h"

namespace inferry::serving {

// One loaded version of a model.
struct ServedModel {
  std::string name;
  int64_t version = 1;
  std::string format;
  CompiledModel compiled;
  std::optional<Pipeline> pipeline;

  // Without `outputs`, computes all of the signature's.
  TensorMap infer(const Signature& signature, const TensorMap& inputs, const std::vector<std::string>& outputs,
                  const RunOptions& options) const;
};

// Keeps its version alive.
using ModelHandle = std::shared_ptr<const ServedModel>;

// Unlike a local caller, a client may name only a signature's own ports. `role` is "input" or "output".
void require_port(const std::vector<Port>& ports, std::string_view role, std::string_view name);

// The number that the whole of `text` spells, as in a version's folder or a request.
std::optional<int64_t> parse_version(std::string_view text);

// The models that a server offers, by name. Once loading is over, any number of threads may look them up.
class Repository {
 public:
  // `path` is a model, which becomes version 1, or a folder of numbered versions, of which the highest is loaded.
  ModelHandle load(const std::string& name, const std::filesystem::path& path, const ReadOptions& read,
                   CompileOptions compile);

  // Null if it is not loaded. Without a version, the highest.
  ModelHandle find(std::string_view name, std::optional<int64_t> version = std::nullopt) const;

 private:
  std::map<std::string, ModelHandle, std::less<>> models_;
};

}  // namespace inferry::serving
