#include "base/signature_json.h"

namespace inferry {
namespace {

void write_ports(JsonWriter& json, const std::vector<Port>& ports) {
  json.begin_array();
  for (const Port& port : ports) {
    json.begin_object().field("name", port.name).field("tensor", port.tensor).field("type", to_string(port.type));
    if (port.shape) {
      json.field("shape", *port.shape);
    } else {
      json.key("shape").raw("null");
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace

void write_signatures(JsonWriter& json, const std::vector<Signature>& signatures) {
  json.begin_array();
  for (const Signature& signature : signatures) {
    json.begin_object().field("name", signature.name);
    write_ports(json.key("inputs"), signature.inputs);
    write_ports(json.key("outputs"), signature.outputs);
    json.end_object();
  }
  json.end_array();
}

}  // namespace inferry
