#include "serving/archive/stock_runner.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "base/text_lines.h"
#include "media/image.h"
#include "serving/archive/python_lists.h"

namespace inferry::serving {
namespace {

constexpr double kSsdThreshold = 0.2;
constexpr int64_t kSsdColumns = 6;  // Class, score, left, top, right, bottom.

// A line is a class, even a blank one, and their number need not be the model's.
std::vector<std::string> read_synset(const std::filesystem::path& folder) {
  const std::filesystem::path file = path_inside(folder, "synset.txt");
  if (!exists(file)) throw invalid("there is no synset.txt").with_remedy("Add one, with a class on each line.");
  const std::string text = read_file(file);
  if (!is_utf8(text)) throw invalid("synset.txt is not UTF-8").with_remedy("Save it as UTF-8.");
  std::vector<std::string> labels;
  for (const std::string_view line : split_lines(text)) labels.emplace_back(trimmed(line));
  return labels;
}

Tensor converted(const Tensor& numbers, ElementType type) {
  Tensor result(type, numbers.shape());
  visit_type(type, [&]<class T>() {
    if constexpr (std::is_same_v<T, std::string>) {
      throw unsupported("the model takes strings, but the service gives it numbers");
    } else {
      std::ranges::transform(numbers.values<double>(), result.data<T>(), [&](double number) {
        if constexpr (std::is_integral_v<T>) {
          using Limits = std::numeric_limits<T>;
          if (!(number >= static_cast<double>(Limits::min()) && number < std::ldexp(1.0, Limits::digits))) {
            throw invalid("{} is not a value of {}", number, to_string(type));
          }
        }
        return static_cast<T>(static_cast<std::conditional_t<std::is_class_v<T>, float, double>>(number));
      });
    }
  });
  return result;
}

}  // namespace

StockRunner::StockRunner(StockService service, const Archive& archive, CompiledModel model, bool sorted_keys)
    : service_(service), model_(std::move(model)), sorted_keys_(sorted_keys), inputs_(archive.declared_inputs()) {
  for (const DeclaredInput& input : inputs_) {
    port_of(input);
    if (input.is_picture == (service == StockService::lists)) {
      throw invalid("the service takes {}, but that is not the 'input_type' of signature.json",
                    input.is_picture ? "application/json" : "image/jpeg");
    }
  }
  if (service == StockService::lists) return;
  labels_ = read_synset(archive.folder());
  try {
    pipeline_ = Pipeline::parse(pipeline_yaml(), archive.folder(), model_);
  } catch (const Error& error) {
    throw invalid("the stock service and signature.json do not fit the model: {}", error.cause());
  }
}

// A signature written for a converted model may not know the name of its only input.
const Port& StockRunner::port_of(const DeclaredInput& input) const {
  const std::vector<Port>& ports = model_.signature().inputs;
  const auto port =
      ports.size() == 1 && inputs_.size() == 1 ? ports.begin() : std::ranges::find(ports, input.name, &Port::name);
  if (port == ports.end()) {
    throw invalid("signature.json has the input '{}', but the model has {}", input.name,
                  quoted_names(ports, [](const Port& other) { return other.name; }));
  }
  return *port;
}

std::string StockRunner::pipeline_yaml() const {
  JsonWriter yaml;
  yaml.begin_object().key("inputs").begin_object();
  for (const DeclaredInput& input : inputs_) {
    if (input.shape.size() != 4) throw invalid("the 'data_shape' of '{}' must be [1, 3, height, width]", input.name);
    yaml.key(port_of(input).name).begin_object().key("image").begin_object();
    yaml.field("size", Shape{input.shape[2], input.shape[3]}).field("resize", "opencv-cubic").field("layout", "nchw");
    yaml.field("channels", "rgb").field("exif", false).end_object().end_object();
  }
  yaml.end_object();
  if (service_ == StockService::classify) {
    yaml.key("outputs").begin_object();
    for (const Port& output : model_.signature().outputs) yaml.key(output.name).raw(R"({"classify": {"top": 5}})");
    yaml.end_object();
  }
  return yaml.end_object().take();
}

Prepared StockRunner::prepare(std::span<const std::string_view> items) const {
  Items pictures;
  Prepared lists;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::string& name = port_of(inputs_[i]).name;
    if (pipeline_) {
      pictures.emplace(name, items[i]);
    } else {
      lists.tensors.emplace(name, read_list(inputs_[i], items[i]));
    }
  }
  return pipeline_ ? pipeline_->prepare(pictures) : lists;
}

Tensor StockRunner::read_list(const DeclaredInput& input, std::string_view text) const {
  try {
    const Tensor numbers = parse_python_list(text);
    const Shape& shape = numbers.shape();
    if (shape.rank() != std::ssize(input.shape) ||
        !std::equal(shape.begin() + 1, shape.end(), input.shape.begin() + 1,
                    [](int64_t size, int64_t wanted) { return size == wanted || wanted == 0; })) {
      throw invalid("its shape is {}, but signature.json says {}", to_string(shape), to_string(Shape(input.shape)));
    }
    return converted(numbers, port_of(input).type);
  } catch (const Error& error) {
    throw error.about(fmt::format("input '{}'", input.name));
  }
}

std::vector<std::string> StockRunner::run(const Prepared& prepared, std::string_view first_item,
                                          const RunOptions& options) const {
  const TensorMap outputs = model_(prepared.tensors, options);
  const std::vector<Port>& ports = model_.signature().outputs;
  if (service_ == StockService::detect) return boxes(outputs.at(ports.at(0).name), first_item);
  Answers answers;
  try {
    if (pipeline_) answers = pipeline_->interpret(prepared, outputs);
  } catch (const Error& error) {
    throw error.with_remedy("The archive's service is the stock one, which classifies. Pack the model's own.");
  }
  std::vector<std::string> results;
  results.reserve(ports.size());
  for (const Port& port : ports) {
    results.push_back(pipeline_ ? best_classes(std::get<Classification>(answers.at(port.name)))
                                : print_python_list(outputs.at(port.name)));
  }
  return results;
}

std::string StockRunner::best_classes(const Classification& classes) const {
  JsonWriter json;
  json.begin_array();
  for (const ClassScore& best : classes) {
    if (best.index >= std::ssize(labels_)) {
      throw invalid("class {} is among the best, but synset.txt has only {} lines", best.index, labels_.size());
    }
    const std::string& label = labels_[static_cast<size_t>(best.index)];
    json.begin_object();
    if (sorted_keys_) json.field("class", label);
    json.field("probability", static_cast<double>(best.score));
    if (!sorted_keys_) json.field("class", label);
    json.end_object();
  }
  return json.end_array().take();
}

// Unlike a pipeline's `detect`, the example keeps the network's order, and cuts off fractions but not what is outside
// the picture.
std::vector<std::string> StockRunner::boxes(const Tensor& detections, std::string_view picture) const {
  if (detections.rank() != 3 || detections.dim(0) != 1 || detections.dim(2) < kSsdColumns) {
    throw invalid("the SSD service needs an output of [1, boxes, 6], not {}", to_string(detections.shape()));
  }
  const media::Picture smallest = media::decode_picture(picture, 1);
  const auto [height, width] = smallest.orientation.transposed ? std::pair(smallest.width, smallest.height)
                                                               : std::pair(smallest.height, smallest.width);
  std::vector<std::string> found;
  for (int64_t box = 0; box < detections.dim(1); ++box) {
    const float* const row = detections.data<float>() + box * detections.dim(2);
    if (!(row[0] >= 0 && row[1] > kSsdThreshold)) continue;
    const double index = std::trunc(row[0]);
    JsonWriter json;
    json.begin_array();
    json.value(index < static_cast<double>(labels_.size()) ? labels_[static_cast<size_t>(index)]
                                                           : fmt::format("{:.0f}", index));
    for (int side = 0; side < 4; ++side) {
      const double pixel = row[2 + side] * static_cast<double>(side % 2 == 0 ? width : height);
      if (!(std::abs(pixel) < 1e18)) throw invalid("a box has a corner at {}", pixel);
      json.value(static_cast<int64_t>(pixel));
    }
    found.push_back(json.end_array().take());
  }
  return found;
}

}  // namespace inferry::serving
