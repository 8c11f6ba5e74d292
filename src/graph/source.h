#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "inferry/signature.h"

namespace inferry {

using NamedValues = std::map<std::string, Value, std::less<>>;

// A model as its format describes it, held in memory. It is immutable, and imported anew for each Program.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::string format() const = 0;
  virtual const std::vector<Signature>& signatures() const = 0;
  virtual std::vector<UnsupportedOp> unsupported_ops() const = 0;
  virtual size_t weight_bytes() const = 0;

  // The variables that runs update, with the values that they start from. Each name is also that of a tensor which
  // every run must feed, with the variable's present value, and fetch, for its next.
  virtual TensorMap first_state() const { return {}; }

  // Whether the signatures are the format's own, and not made up from the graph.
  virtual bool has_own_signatures() const { return false; }
  // Whether the framework lets a feed have more rows than its input declares.
  virtual bool takes_any_rows() const { return false; }

  // Whether `tensor` names anything that can be fed or fetched.
  virtual bool has_tensor(std::string_view tensor) const = 0;
  // What a tensor fed under this name must look like, if the model declares it as an input.
  virtual std::optional<Port> declared_input(std::string_view tensor) const = 0;

  // Adds to `builder` just what `fetches` need, given `feeds`, and returns one value for each fetch.
  // Throws naming every unsupported op among those nodes at once, or an input that they need and `feeds` lacks.
  virtual Values import(Builder& builder, const NamedValues& feeds, const std::vector<std::string>& fetches) const = 0;
};

}  // namespace inferry
