#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_bytes.h"
#include "inferry/tensor.h"

namespace inferry::keras {

inline constexpr std::string_view kHdf5Signature = "\x89HDF";

// What Keras put in an HDF5 file, without the optimiser's state. Paths have no leading slash.
struct Hdf5File {
  TensorMap datasets;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> attributes;  // By group and name.

  // An attribute that is one string, or null.
  const std::string* text(const std::string& group, const std::string& name) const;
  // An attribute that is a list of strings. Keras cuts a long one into NAME0, NAME1 and so on.
  std::vector<std::string> list(const std::string& group, const std::string& name) const;
};

// Releases the bytes.
Hdf5File read_hdf5(const FileBytes& bytes);

}  // namespace inferry::keras
