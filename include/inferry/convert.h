#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "inferry/core.h"

namespace inferry {

// Inputs and outputs go by their names in the signature.
struct WriteOptions {
  // An empty name means the default signature, or the only one.
  std::string signature;
  // Writes only what these need. A name may be that of any tensor in the model.
  std::vector<std::string> outputs;
  // Inputs that become constants, besides those that the signature has defaults for.
  TensorMap frozen;
  // Where an IR's weights go. By default beside it, with the ending .bin.
  std::filesystem::path weights;
};

// Writes the model as ONNX if `path` ends in .onnx, and as OpenVINO IR if it ends in .xml. A file appears whole or not
// at all. Throws naming every op that the format cannot express.
// Returns a sentence for each thing that it had to assume, such as an input's rank, which Model::reshaped() can give.
INFERRY_API std::vector<std::string> write_model(const Model& model, const std::filesystem::path& path,
                                                 const WriteOptions& options = {});

}  // namespace inferry
