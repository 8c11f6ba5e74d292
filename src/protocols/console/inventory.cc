#include "protocols/console/inventory.h"

#include <algorithm>
#include <map>

#include "base/signature_json.h"

namespace inferry::protocols::console {
namespace {

// A model may be in the repository, an archive with a handler, or both.
struct Entry {
  serving::ModelStatus status;
  mms::ModelPointer archive;
};

void write_item(JsonWriter& json, std::string_view input, bool is_picture, bool upright) {
  json.begin_object().field("name", input).field("kind", is_picture ? "picture" : "text");
  json.field("upright", upright).end_object();
}

void write_served(JsonWriter& json, const serving::ServedModel& model) {
  write_signatures(json.field("format", model.format).key("signatures"), model.compiled.signatures());
  if (!model.pipeline) return;
  json.key("items").begin_array();
  for (const std::string& input : model.pipeline->input_names()) {
    write_item(json, input, model.pipeline->item_kind(input) == ItemKind::picture,
               model.pipeline->turns_upright(input));
  }
  json.end_array();
}

void write_versions(JsonWriter& json, const serving::Repository& models, const serving::ModelStatus& status) {
  json.begin_array();
  for (const serving::VersionStatus& version : status.versions) {
    // A number of JavaScript's would round a version that is a time in nanoseconds.
    json.begin_object().field("version", std::to_string(version.version)).field("state", to_string(version.state));
    if (version.error) json.field("error", version.error->what());
    json.key("labels").begin_array();
    for (const auto& [label, number] : status.labels) {
      if (number == version.version) json.value(label);
    }
    json.end_array();
    if (const serving::ModelHandle model = models.find(status.name, version.version)) write_served(json, *model);
    json.end_object();
  }
  json.end_array();
}

void write_handler(JsonWriter& json, serving::Service& service) {
  json.begin_object().field("ready", std::ranges::any_of(service.pool().workers(), &serving::WorkerStatus::ready));
  json.key("items").begin_array();
  for (const auto& [name, kind] : service.inputs()) {
    // MXNet decodes a picture as it is stored.
    write_item(json, name, kind == serving::ServiceInput::Kind::picture, false);
  }
  json.end_array().end_object();
}

}  // namespace

std::string inventory(const Front& front, const mms::Registry* archives) {
  const serving::Repository& models = front.server.models();
  std::map<std::string, Entry> entries;
  for (const serving::ModelStatus& status : models.list()) entries[status.name].status = status;
  if (archives != nullptr) {
    for (const mms::ModelPointer& archive : archives->all()) entries[archive->options.name].archive = archive;
  }

  JsonWriter json;
  json.begin_object().field("version", version()).field("ready", front.server.ready());
  if (!front.options.metrics_paths.empty()) json.field("metrics", front.options.metrics_paths.front());
  json.key("models").begin_array();
  for (const auto& [name, entry] : entries) {
    write_versions(json.begin_object().field("name", name).key("versions"), models, entry.status);
    if (entry.archive) write_handler(json.key("handler"), entry.archive->service);
    json.end_object();
  }
  return json.end_array().end_object().take();
}

}  // namespace inferry::protocols::console
