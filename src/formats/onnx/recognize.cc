#include "formats/onnx/onnx.h"

namespace inferry::onnx {

// Writers put the fields in order, and the first is the IR's version, a small number.
bool starts_like_model(std::string_view head) {
  return head.starts_with('\x08') && (head.size() == 1 || (head[1] > 0 && head[1] < 64));
}

}  // namespace inferry::onnx
