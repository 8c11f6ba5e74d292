#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "graph/source.h"
#include "runtime/program.h"

namespace inferry {

// A model on a device. It compiles a Program for each set of feeds and fetches when that is first run. Thread-safe.
class Session {
 public:
  // Compiles each signature whose inputs' ranks are declared.
  Session(std::shared_ptr<const Source> source, const CompileOptions& options);

  const std::vector<Signature>& signatures() const { return signatures_; }

  // Feeds and fetches go by the framework's tensor names. Returns one tensor for each fetch.
  // The runs of a model that updates variables take turns, and one that fails changes none of them.
  std::vector<Tensor> run(const TensorMap& feeds, const std::vector<std::string>& fetches, const RunOptions& options);

  bool has_state() const { return !state_.empty(); }
  // See InferRequest::keeps_rows_apart().
  bool keeps_rows_apart(const TensorMap& feeds, const std::vector<std::string>& fetches);
  std::vector<Placement> placement(TensorMap feeds, std::vector<std::string> fetches);

 private:
  // What a Program is keyed by, beyond the feeds' names, types and ranks. Feeds go by position.
  struct Specialization {
    std::set<int> shapes;
    std::set<int> values;
    bool operator==(const Specialization&) const = default;
  };
  struct Compiled {
    std::string key;
    std::vector<Port> declared;  // By feed.
    std::unique_ptr<const Program> program;
    // Without a program: what to add to the key, to find one.
    Specialization needs;
  };
  struct Pinned {
    std::vector<Port> inputs;  // In the order of their tensors' names, like feeds.
    std::vector<std::string> fetches;
    std::unique_ptr<const Program> program;
  };

  void add_state(TensorMap& feeds, std::vector<std::string>& fetches) const;
  std::vector<Tensor> run_program_for(const TensorMap& feeds, const std::vector<std::string>& fetches,
                                      const RunOptions& options);
  void compile_signature(const Signature& signature, bool is_last_import);
  Graph import_graph(const std::map<std::string, Type>& feeds, const std::vector<std::string>& fetches) const;
  std::unique_ptr<const Program> compile(Graph graph) const;
  std::shared_ptr<const Compiled> program_for(const TensorMap& feeds, const std::vector<std::string>& fetches);
  std::shared_ptr<const Compiled> compile_for(const std::string& key, const TensorMap& feeds,
                                              const std::vector<std::string>& fetches,
                                              const Specialization& fixed) const;
  const Pinned* pinned_for(const TensorMap& feeds, const std::vector<std::string>& fetches) const;
  [[noreturn]] void refuse_outside_signatures(const TensorMap& feeds, const std::vector<std::string>& fetches) const;

  std::shared_ptr<const Source> source_;  // Null once the pinned Programs are all that can be needed.
  std::vector<Signature> signatures_;
  bool takes_any_rows_;
  int threads_;
  std::unique_ptr<Backend> backend_;
  std::vector<Pinned> pinned_;
  LruCache<const Compiled> on_demand_;
  std::mutex compiling_;
  LruCache<const bool> row_proofs_;
  TensorMap state_;
  std::mutex updating_;
};

// An empty name means the default signature, or the only one. Throws not_found, listing those that exist.
const Signature& find_signature(const std::vector<Signature>& signatures, std::string_view name);

}  // namespace inferry
