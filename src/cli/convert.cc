#include "inferry/convert.h"

#include <cstdio>
#include <sstream>

#include "base/ascii.h"
#include "base/errors.h"
#include "cli/call.h"
#include "cli/model_argument.h"

namespace inferry::cli {
namespace {

// NAME=SIZES, where the sizes may stand in brackets, as `inspect` prints them.
std::pair<std::string, Shape> parse_shape(const std::string& argument) {
  const auto malformed = [&] {
    return invalid("--shape '{}' is not a name and sizes", argument)
        .with_remedy("Write it as in --shape data=?,3,224,224, where ? or -1 is any size.");
  };
  const size_t separator = argument.rfind('=');
  if (separator == std::string::npos) throw malformed();
  std::string sizes = argument.substr(separator + 1);
  std::erase(sizes, ' ');
  if (sizes.starts_with('[') && sizes.ends_with(']')) sizes = sizes.substr(1, sizes.size() - 2);

  Shape shape;
  std::istringstream parts(sizes);
  for (std::string part; std::getline(parts, part, ',');) {
    const std::optional<int64_t> size = part == "?" ? -1 : to_number<int64_t>(part);
    if (!size) throw malformed();
    shape.push_back(*size);
  }
  return {argument.substr(0, separator), shape};
}

}  // namespace

void convert(const CallArguments& call, const ConvertArguments& arguments) {
  std::map<std::string, Shape> shapes;
  for (const std::string& argument : arguments.shapes) {
    const auto [entry, is_new] = shapes.insert(parse_shape(argument));
    if (!is_new) throw invalid("input '{}' is given two shapes", entry->first).with_remedy("Keep one --shape for it.");
  }
  const WriteOptions options{.signature = call.signature, .outputs = call.outputs, .frozen = read_inputs(call)};
  const Model model = read_model(call.model);
  for (const std::string& note : write_model(shapes.empty() ? model : model.reshaped(shapes), arguments.path, options))
    std::puts(note.c_str());
}

}  // namespace inferry::cli
