#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "inferry/tensor.h"

namespace inferry::tensorflow {

// The tensors in PREFIX.index and PREFIX.data-*, read whole and checked against their checksums.
class Checkpoint {
 public:
  // A missing index is an error only once a tensor is asked for, since a model may have none to restore.
  explicit Checkpoint(const std::filesystem::path& prefix);

  // `type` is a DataType. `slice` is empty for the whole tensor, or its shape and a part of it: "10 4 5,5:-".
  Tensor get(const std::string& name, int64_t type, std::string_view slice) const;

 private:
  std::filesystem::path index_;
  bool exists_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace inferry::tensorflow
