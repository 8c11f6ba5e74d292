#include "inferry/convert.h"

#include "convert/convert.h"

namespace inferry {

struct ModelWriter {
  static const Source& source_of(const Model& model) { return *model.source_; }
};

std::vector<std::string> write_model(const Model& model, const std::filesystem::path& path,
                                     const WriteOptions& options) {
  return conversion::write_source(ModelWriter::source_of(model), path, options);
}

}  // namespace inferry
