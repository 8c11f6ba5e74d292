#include "convert/convert.h"

#include "base/ascii.h"
#include "base/errors.h"
#include "convert/layout.h"
#include "convert/loops.h"
#include "convert/onnx/onnx.h"
#include "convert/openvino/openvino.h"
#include "convert/trace.h"
#include "passes/cells.h"
#include "passes/passes.h"

namespace inferry::conversion {
namespace {

namespace fs = std::filesystem;

// The steps that both formats need.
Graph prepare(Graph graph) {
  graph = rewrite(simplify(std::move(graph)), std::array{recurrent_rule(Purpose::writing)});
  return with_channels_first(without_loop_lists(std::move(graph)));
}

}  // namespace

std::vector<std::string> write_source(const Source& source, const fs::path& path, const WriteOptions& options) {
  const std::string ending = lower_case(path.extension().string());
  if (ending != ".onnx" && ending != ".xml") {
    throw invalid("the name does not say which format to write")
        .about(path.string())
        .with_remedy("End it in .onnx for ONNX, or in .xml for OpenVINO IR.");
  }
  if (ending == ".onnx" && !options.weights.empty()) {
    throw invalid("an ONNX model takes no path for its weights").about(path.string()).with_remedy("Leave it out.");
  }
  Traced traced = trace(source, options);
  traced.model.graph = prepare(std::move(traced.model.graph));
  if (ending == ".onnx") {
    write_onnx(std::move(traced.model), path);
  } else {
    write_openvino(std::move(traced.model), path,
                   options.weights.empty() ? fs::path(path).replace_extension(".bin") : options.weights);
  }
  return traced.notes;
}

}  // namespace inferry::conversion
