#pragma once

#include <map>
#include <string_view>

#include "inferry/signature.h"

namespace inferry {

// Counts the nodes of each op type that an importer lacks.
class UnsupportedOps {
 public:
  void add(const std::string& type, const std::string& node);
  // Sorted by type.
  std::vector<UnsupportedOp> list() const;

 private:
  std::map<std::string, UnsupportedOp> by_type_;
};

// As "Conv (node 'a' and 2 more), Relu (node 'b')".
std::string to_string(const std::vector<UnsupportedOp>& ops);

// These throw one Error that names them all, unless there are none.
void refuse_unsupported(const std::vector<UnsupportedOp>& ops, std::string_view format, std::string remedy);
void refuse_missing(const std::vector<Port>& inputs);

}  // namespace inferry
