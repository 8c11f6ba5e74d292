#include "formats/keras/raw_op.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/ascii.h"
#include "base/base64.h"
#include "base/errors.h"

namespace inferry::keras {
namespace {

using Kind = Json::Kind;

// Protobuf's JSON has 64-bit integers as strings.
Json whole_number(const Json& value) {
  int64_t number = 0;
  if (!value.is_text()) return value;
  std::from_chars(value.text.data(), value.text.data() + value.text.size(), number);
  return {Kind::integer, static_cast<double>(number)};
}

// "DT_INT32" is "int32".
Json type_name(const Json& value) {
  std::string name = lower_case(value.text.substr(std::min<size_t>(3, value.text.size())));
  for (const auto& [spelling, usual] : {std::pair("half", "float16"), {"float", "float32"}, {"double", "float64"}}) {
    if (name == spelling) name = usual;
  }
  return {.kind = Kind::text, .text = name};
}

Json setting_of(const Json& attribute) {
  if (attribute.items.size() != 1) return {};
  const Json& value = attribute.items.front();
  if (value.key == "i") return whole_number(value);
  if (value.key == "type") return type_name(value);
  if (value.key == "s") return {.kind = Kind::text, .text = decode_base64(value.text)};
  if (value.key != "list") return value;
  Json list{Kind::list};
  for (const Json& item : value["i"].items) list.items.push_back(whole_number(item));
  return list;
}

// The inputs' types and number follow from the inputs.
bool is_redundant(const std::string& name) {
  return name.starts_with('T') || name.starts_with('_') || name == "N" || name == "Index" || name == "SrcT" ||
         name == "incompatible_shape_error";
}

}  // namespace

void unpack_raw_op(Layer& layer) {
  const Json config = std::exchange(layer.config, {});
  for (const Json& attribute : config["node_def"]["attr"].items) {
    if (!is_redundant(attribute.key)) layer.config.set(attribute.key, setting_of(attribute));
  }
  if (layer.calls.size() > 1) throw invalid("op layer '{}' is called twice", layer.name);
  for (Call& call : layer.calls) {
    const size_t count = call.reads.size() + config["constants"].items.size();
    std::vector<Json> tensors = call_on_list(call.reads.size()).arguments.front().items;
    call.arguments.clear();
    for (auto next = tensors.begin(); call.arguments.size() < count;) {
      const Json& constant = config["constants"][std::to_string(call.arguments.size())];
      call.arguments.push_back(constant.is_null() && next != tensors.end() ? *next++ : constant);
    }
  }
}

}  // namespace inferry::keras
