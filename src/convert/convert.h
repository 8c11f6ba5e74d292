#pragma once

#include "graph/source.h"
#include "inferry/convert.h"

namespace inferry::conversion {

// What write_model() does.
std::vector<std::string> write_source(const Source& source, const std::filesystem::path& path,
                                      const WriteOptions& options);

}  // namespace inferry::conversion
