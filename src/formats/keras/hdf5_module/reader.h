#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inferry/element_type.h"
#include "inferry/export.h"

namespace inferry::keras {

// Receives what an HDF5 file holds. Paths have no leading slash, and the root's is empty.
class Hdf5Sink {
 public:
  virtual ~Hdf5Sink() = default;

  // An attribute of a group, if it is a string or a list of strings.
  virtual void attribute(const std::string& group, const std::string& name, const std::vector<std::string>& texts) = 0;
  // Asked before a dataset of numbers is read.
  virtual bool wants(const std::string& path, int64_t count) = 0;
  // The numbers come as float32 or float64.
  virtual void dataset(const std::string& path, ElementType type, const std::vector<int64_t>& shape,
                       std::string_view bytes) = 0;
  // This part of the file will not be read again.
  virtual void done_with(std::string_view part) = 0;
};

// The module's one entry. Throws std::runtime_error for a file that is damaged, or that refers to other files or to
// plugins. HDF5 itself may crash or hang on a damaged one.
extern "C" INFERRY_API void inferry_read_hdf5(std::string_view bytes, Hdf5Sink& sink);

}  // namespace inferry::keras
