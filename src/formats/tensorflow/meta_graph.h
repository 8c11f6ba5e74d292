#pragma once

#include "formats/tensorflow/graph_def.h"
#include "inferry/signature.h"

namespace inferry::tensorflow {

// A graph with what it takes to serve it. A bare GraphDef has nothing but the first member.
struct MetaGraph {
  GraphFile file;
  std::vector<Signature> signatures;
  std::string restore_op;
  std::optional<std::string> init_op;
  std::map<std::string, std::string> assets;  // The tensor that names each file, to the file's name in assets/.
};

MetaGraph parse_meta_graph(const FileBytes& bytes, std::string_view message);

// The graph that has exactly these tags. With none, the one for serving, or the only one.
MetaGraph parse_saved_model(const FileBytes& bytes, const std::vector<std::string>& tags);

// What a Placeholder, with or without a default, declares. Absent for any other node.
std::optional<Port> placeholder_port(const GraphFile& file, const NodeDef& node);

// For a graph without signatures: from its placeholders to the results that nothing but training reads.
Signature guess_signature(const GraphFile& file);

}  // namespace inferry::tensorflow
