#include "cli/init_steps.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/file_bytes.h"
#include "base/json_writer.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

using Words = std::initializer_list<std::string_view>;

bool mentions(const Port& port, Words words) {
  const std::string name = lower_case(port.name);
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

std::optional<std::string_view> find_file(const fs::path& folder, Words names) {
  std::error_code ignored;
  const auto* const found = std::ranges::find_if(names, [&](auto name) { return fs::exists(folder / name, ignored); });
  return found == names.end() ? std::nullopt : std::optional(*found);
}

std::string find_vocabulary(const fs::path& folder) {
  if (const auto usual = find_file(folder, {"tokenizer.json", "vocab.txt", "vocab.json", "word_index.json"})) {
    return std::string(*usual);
  }
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder / ".", ignored)) {
    if (file.filename().string().starts_with("vocab")) names.push_back(file.filename());
  }
  return names.size() == 1 ? names.front() : "vocab.json";
}

// One key of a step. One that starts with # is only a suggestion.
std::string key(std::string_view setting, std::string_view comment) {
  return fmt::format("      {:<32} # {}\n", setting, comment);
}

std::string heading(const Port& port, bool listed = true) {
  return fmt::format("  {}{}:  # {} {}\n", listed ? "" : "# ", yaml_text(port.name), to_string(port.type),
                     port.shape ? to_string(*port.shape) : "of any shape");
}

enum class Role { picture, text, mask, segment_ids, length, constant };

Role role_of(const Port& port, const Signature& signature) {
  const bool alone = signature.inputs.size() == 1;
  const int rank = port.shape ? port.shape->rank() : -1;
  const bool named_picture = mentions(port, {"image", "img", "pixel", "picture", "jpeg"});
  if (port.type == ElementType::string) return named_picture ? Role::picture : Role::text;
  if (!alone && (rank == 0 || port.type == ElementType::boolean || mentions(port, {"drop", "keep", "train", "info"}))) {
    return mentions(port, {"mask"}) ? Role::mask : Role::constant;
  }
  if (rank == 3 || rank == 4 || named_picture) return Role::picture;
  if (!alone && mentions(port, {"mask"})) return Role::mask;
  if (!alone && mentions(port, {"type", "segment"})) return Role::segment_ids;
  if (!alone && mentions(port, {"len"})) return Role::length;
  return rank < 0 && !is_integer(port.type) && !mentions(port, {"text", "word", "token"}) ? Role::picture : Role::text;
}

std::string image_step(const Port& port, const Port& sized) {
  if (port.type == ElementType::string) return "    image: {}  # The model decodes the file itself.\n";
  const Shape shape = port.shape.value_or(Shape{});
  const auto is_channels = [&](int from_end) {
    return shape.rank() >= from_end && (shape[shape.rank() - from_end] == 1 || shape[shape.rank() - from_end] == 3);
  };
  const bool open = shape.rank() < 2 || shape[shape.rank() - 2] < 0;
  std::string text = "    image:\n";
  // Only MXNet Model Server's signature.json adds sizes, so the layout and the filter are that server's.
  const Shape known = sized.shape.value_or(Shape{});
  const bool declared = open && known.rank() == 4 && known[2] > 0 && known[3] > 0;
  if (open) {
    text += key(fmt::format("size: [{}, {}]", declared ? known[2] : 224, declared ? known[3] : 224),
                "height and width, or `free` to keep each picture's own");
  }
  if (shape.rank() == 0 || (shape.rank() == 4 && is_channels(1) == is_channels(3)))
    text += key("layout: nchw", "or nhwc");
  text += key(declared ? "resize: opencv-cubic" : "resize: pillow-bilinear",
              "as in training: opencv-linear, pillow-bicubic, tensorflow-bilinear, ...");
  text += key("# crop: center", "or `letterbox: center`; without either the picture is stretched");
  text += key("# channels: bgr", "for models that were trained with OpenCV or Caffe");
  text += key("# scale: 1/255", "a level from 0 to 255 becomes (level * scale - mean) / std");
  if (declared) text += key("# mean: [123, 117, 104]", "without a scale; MXNet's SSD misses boxes without these");
  text += key("# mean: [0.485, 0.456, 0.406]", "these are ImageNet's");
  return text + key("# std: [0.229, 0.224, 0.225]", "likewise");
}

// The most Chinese characters in a row, in UTF-8 or as JSON escapes them.
size_t longest_chinese_word(std::string_view text) {
  size_t longest = 0;
  for (size_t run = 0; !text.empty(); longest = std::max(longest, run)) {
    const bool plain = text[0] >= '\xE4' && text[0] <= '\xE9';
    const bool escaped = text.starts_with("\\u") && text.size() > 2 && text[2] >= '4' && text[2] <= '9';
    run = plain || escaped ? run + 1 : 0;
    const size_t chinese_bytes = plain ? 3 : 6;
    text.remove_prefix(std::min(text.size(), run > 0 ? chinese_bytes : 1));
  }
  return longest;
}

// Under the wrong split, every word is unknown and nothing says so.
std::string split_key(const fs::path& vocabulary) {
  constexpr size_t kSampleBytes = size_t{1} << 16;
  std::error_code ignored;
  std::string sample = fs::is_regular_file(vocabulary, ignored) ? read_file_head(vocabulary, kSampleBytes) : "";
  // A tokenizer's file has its own rules.
  for (const std::string_view mark : {"\"class_name\"", "\"added_tokens\""}) {
    if (sample.find(mark) != std::string::npos) sample.clear();
  }
  const size_t chinese = longest_chinese_word(sample);
  std::string_view split = "# split: whitespace";
  if (chinese > 0) split = chinese > 1 ? "split: jieba" : "split: characters";
  if (sample.find("[CLS]") != std::string::npos) split = "split: wordpiece";
  return key(split, "as in training: whitespace, characters, keras, wordpiece or jieba");
}

std::string text_step(const Port& port, const fs::path& folder) {
  if (port.type == ElementType::string) return "    text: {}  # The model splits the text itself.\n";
  const std::string vocabulary = find_vocabulary(folder);
  std::string text = "    text:\n";
  text += key(fmt::format("vocabulary: {}", yaml_text(vocabulary)),
              "JSON, a token a line, or a Keras or Hugging Face tokenizer");
  text += split_key(folder / vocabulary);
  text += key("# pad: front", "as Keras's pad_sequences does; by default the back is padded");
  text += key("# truncate: front", "likewise");
  return text + key("# length: 64", "pads and truncates, where the model leaves the length open");
}

std::string constant_step(const Port& port) {
  const std::string value = port.type == ElementType::boolean ? "false" : std::to_string(guess_constant(port));
  return fmt::format("    constant: {}  # For dropout, 1 if this is the share kept, and 0 if the share dropped.\n",
                     value);
}

std::string labels_key(const fs::path& folder) {
  const auto file = find_file(folder, {"labels.txt", "synset.txt", "classes.txt", "label_map.pbtxt"});
  return key(file ? fmt::format("labels: {}", *file) : "# labels: labels.txt",
             "a list, or a file with one on each line");
}

std::string detect_step(std::string_view layout, const fs::path& folder, std::string_view more = {}) {
  return fmt::format("    detect:\n{}{}{}{}",
                     key(fmt::format("layout: {}", layout), "ssd, detection-output, tensorflow, yolo or boxes"), more,
                     labels_key(folder), key("threshold: 0.5", "a box must score more than this"));
}

bool looks_like_logits(const Port& port, const TensorMap& samples) {
  const auto sample = samples.find(port.name);
  if (sample == samples.end() || sample->second.type() != ElementType::f32) return mentions(port, {"logit"});
  return std::ranges::any_of(sample->second.values<float>(), [](float score) { return score < 0 || score > 1; });
}

std::string activation_key(std::string_view name, bool needed) {
  return key(fmt::format("{}: {}", name, needed), "true if the model gives logits");
}

std::string embed_step() {
  return "    embed:\n" + key("pool: mean", "or max, first or last") + key("normalize: false", "true gives length 1");
}

// Most boxes hold nothing, so a class that wins nearly everywhere is the background.
bool starts_with_background(const Port& scores, const TensorMap& samples) {
  const auto sample = samples.find(scores.name);
  if (sample == samples.end() || sample->second.type() != ElementType::f32 || sample->second.rank() != 3) return false;
  const std::span<const float> values = sample->second.values<float>();
  const auto classes = static_cast<size_t>(sample->second.dim(2));
  size_t wins = 0;
  for (size_t at = 0; at < values.size(); at += classes) wins += values[at] > 0.5F ? 1 : 0;
  return classes > 1 && 2 * wins * classes > values.size();
}

// Empty if the outputs are not a detector's. Otherwise the output with the boxes, and its step.
std::optional<std::pair<const Port*, std::string>> guess_detector(const std::vector<Port>& outputs,
                                                                  const TensorMap& samples, const fs::path& folder) {
  constexpr int64_t kLeastYoloBoxes = 300;
  for (const Port& port : outputs) {
    if (mentions(port, {"detection_boxes"}) && !mentions(port, {"raw"}))
      return {{&port, detect_step("tensorflow", folder)}};
  }
  for (const Port& port : outputs) {
    const Shape shape = port.shape.value_or(Shape{});
    if (shape.rank() == 4 && shape[1] == 1 && shape.back() == 7)
      return {{&port, detect_step("detection-output", folder)}};
    if (shape.rank() != 3) continue;
    const auto scores = std::ranges::find_if(outputs, [&](const Port& other) {
      return &other != &port && is_float(other.type) && other.shape && other.shape->rank() >= 2 &&
             (*other.shape)[1] == shape[1];
    });
    if (shape.back() == 4 && scores != outputs.end()) {
      const std::string more = key("scores: " + yaml_text(scores->name), "the output with each box's scores") +
                               key(starts_with_background(*scores, samples) ? "background: 0" : "# background: 0",
                                   "the class that stands for nothing") +
                               key("units: fractions", "of the input's size, or pixels");
      return {{&port, detect_step("boxes", folder, more)}};
    }
    if (outputs.size() > 1) continue;
    if (shape.back() == 6 && mentions(port, {"detect"})) return {{&port, detect_step("ssd", folder)}};
    if (is_float(port.type) && std::max(shape[1], shape[2]) >= kLeastYoloBoxes && std::min(shape[1], shape[2]) < 100) {
      return {{&port, detect_step("yolo", folder)}};
    }
  }
  return std::nullopt;
}

// Empty if nothing suggests itself.
std::string guess_output_step(const Port& port, bool of_picture, const TensorMap& samples, const fs::path& folder) {
  constexpr int64_t kMostTags = 100;
  if (!port.shape || (!is_float(port.type) && !is_integer(port.type))) return {};
  const Shape& shape = *port.shape;
  const bool one_vector =
      shape.rank() >= 2 && std::count_if(shape.begin() + 1, shape.end(), [](int64_t size) { return size != 1; }) <= 1;
  const bool logits = looks_like_logits(port, samples);
  if (is_float(port.type) && mentions(port, {"embed", "hidden", "feature", "pooler", "l2norm"}) && shape.rank() < 4)
    return embed_step();
  if (is_float(port.type) && one_vector && (of_picture || shape.rank() == 2)) {
    const bool binary = shape.rank() == 2 && shape.back() == 1;
    return "    classify:\n" + labels_key(folder) + activation_key(binary ? "sigmoid" : "softmax", logits) +
           key("top: 5", "how many classes to give");
  }
  if (of_picture)
    return shape.rank() == 4 || (shape.rank() == 3 && is_integer(port.type)) ? "    segment:\n" + labels_key(folder)
                                                                             : "";
  if (shape.rank() != 3) return {};
  if (shape.back() > kMostTags) return embed_step();
  return "    tag:\n" + labels_key(folder) + activation_key("softmax", logits) +
         key("group: tokens", "or words, or entities");
}

}  // namespace

std::string yaml_text(const std::string& text) {
  const auto plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '/' || letter == '.';
  };
  const bool null = text.empty() || text == "null" || text == "Null" || text == "NULL";
  return std::ranges::all_of(text, plain) && !null ? text : JsonWriter().value(text).take();
}

int guess_constant(const Port& port) {
  return is_float(port.type) && !mentions(port, {"rate", "phase", "train"}) ? 1 : 0;
}

std::string guess_inputs(const Signature& signature, const Signature& sized, const fs::path& folder) {
  const auto words =
      std::ranges::find(signature.inputs, Role::text, [&](const Port& port) { return role_of(port, signature); });
  std::string text = "inputs:\n";
  for (const Port& port : signature.inputs) {
    text += heading(port);
    Role role = role_of(port, signature);
    if (words == signature.inputs.end() && role != Role::picture) role = Role::constant;
    switch (role) {
      case Role::picture: text += image_step(port, sized.inputs[&port - signature.inputs.data()]); break;
      case Role::text: text += text_step(port, folder); break;
      case Role::mask: text += "    mask: {}\n"; break;
      case Role::length: text += "    length: {}\n"; break;
      case Role::segment_ids:
        text += fmt::format("    constant: {{value: 0, like: {}}}\n", yaml_text(words->name));
        break;
      case Role::constant: text += constant_step(port);
    }
  }
  return text;
}

std::string guess_outputs(const Signature& signature, const TensorMap& samples, const fs::path& folder) {
  const bool of_picture = std::ranges::any_of(
      signature.inputs, [&](const Port& port) { return role_of(port, signature) == Role::picture; });
  std::vector<Port> outputs = signature.outputs;
  for (Port& port : outputs) {
    const auto sample = samples.find(port.name);
    if (sample != samples.end() && (of_picture || !port.shape)) port.shape = sample->second.shape();
  }
  const auto detector = of_picture ? guess_detector(outputs, samples, folder) : std::nullopt;
  std::string text = "outputs:  # Only these are computed. One without a step is answered as nested lists.\n";
  for (const Port& port : outputs) {
    text += heading(port, !detector || detector->first == &port);
    if (!detector) text += guess_output_step(port, of_picture, samples, folder);
    if (detector && detector->first == &port) text += detector->second;
  }
  return text;
}

}  // namespace inferry::cli
