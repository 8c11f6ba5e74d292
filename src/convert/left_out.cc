// Stands in for the writers in a build without them.

#include "base/left_out.h"

#include "convert/convert.h"

namespace inferry::conversion {

std::vector<std::string> write_source(const Source& /*source*/, const std::filesystem::path& /*path*/,
                                      const WriteOptions& /*options*/) {
  throw left_out("conversion", "INFERRY_CONVERT, INFERRY_ONNX and INFERRY_OPENVINO");
}

}  // namespace inferry::conversion
