// A build may leave out any importer. Its files are still recognised, so that they are refused by name.

#include "base/left_out.h"
#include "formats/keras/keras.h"
#include "formats/mxnet/mxnet.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "formats/tensorflow/tensorflow.h"

namespace inferry {

using Path = std::filesystem::path;
using Read = std::shared_ptr<const Source>;

#if !INFERRY_ONNX
Read onnx::read(const FileBytes&, const Path&) { throw left_out("ONNX", "INFERRY_ONNX"); }
#endif

#if !INFERRY_TENSORFLOW
Read tensorflow::read(const FileBytes&, const Path&, const ReadOptions&) {
  throw left_out("TensorFlow", "INFERRY_TENSORFLOW");
}
#endif

#if !INFERRY_KERAS
Read keras::read_from_memory(std::string_view) { throw left_out("Keras", "INFERRY_KERAS"); }
Read keras::read(const Path&, const Path&) { return read_from_memory({}); }
#endif

#if !INFERRY_MXNET
Read mxnet::read_from_memory(std::string_view, std::string_view) { throw left_out("MXNet", "INFERRY_MXNET"); }
Read mxnet::read(const Path&, const Path&) { return read_from_memory({}, {}); }
Read mxnet::read_epoch(const Path&) { return read_from_memory({}, {}); }
#endif

#if !INFERRY_OPENVINO
Read openvino::read(std::string_view, std::span<const std::byte>) { throw left_out("OpenVINO IR", "INFERRY_OPENVINO"); }
Read openvino::read(std::string_view xml, const Path&, const Path&) { return read(xml, {}); }
#endif

}  // namespace inferry
