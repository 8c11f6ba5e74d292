#include "pipeline/answer_json.h"

#include "base/base64.h"
#include "media/image.h"

namespace inferry::pipeline {
namespace {

void write_fields(JsonWriter& json, const ClassScore& entry) {
  json.field("label", entry.label).field("score", entry.score);
}

void write_fields(JsonWriter& json, const Detection& entry) {
  write_fields(json, static_cast<const ClassScore&>(entry));
  const PixelBox& box = entry.box;
  json.key("box").begin_array().value(box.left).value(box.top).value(box.right).value(box.bottom).end_array();
}

void write_fields(JsonWriter& json, const ClassArea& entry) {
  json.field("label", entry.label).field("index", entry.index).field("pixels", entry.pixels);
}

void write_fields(JsonWriter& json, const Tag& entry) {
  json.field("text", entry.text);
  write_fields(json, static_cast<const ClassScore&>(entry));
  json.field("start", entry.start).field("end", entry.end);
}

template <class Entry>
void write(JsonWriter& json, const std::vector<Entry>& entries) {
  json.begin_array();
  for (const Entry& entry : entries) {
    write_fields(json.begin_object(), entry);
    json.end_object();
  }
  json.end_array();
}

void write(JsonWriter& json, const Tensor& tensor) { json.value(tensor); }

void write(JsonWriter& json, const Segmentation& answer) {
  write(json.begin_object().key("classes"), answer.classes);
  const Tensor picture = answer.mask.reshaped({answer.mask.dim(0), answer.mask.dim(1), 1});
  json.field("mask", encode_base64(media::encode_png(picture))).end_object();
}

}  // namespace

void write_answer(JsonWriter& json, const Answer& answer) {
  std::visit([&](const auto& content) { write(json, content); }, answer);
}

}  // namespace inferry::pipeline
