#include "serving/python/engine_calls.h"

#include <array>
#include <cstring>
#include <deque>

#include "base/errors.h"
#include "media/image.h"
#include "media/resize.h"
#include "serving/request.h"

namespace inferry::serving {
namespace {

// A message that is read from its front. A tensor is three parts: its type's name, its sizes and its elements.
class Arguments {
 public:
  explicit Arguments(std::vector<std::string> parts) : parts_(std::move(parts)) {}

  bool empty() const { return next_ == parts_.size(); }
  std::string text() { return std::move(parts_.at(next_++)); }
  int64_t number() { return std::stoll(text()); }

  Tensor tensor() {
    const std::string name = text();
    const std::optional<ElementType> type = parse_element_type(name);
    if (!type || !is_plain(*type)) {
      throw unsupported("an array of {} cannot be passed to the engine", name);
    }
    const std::string sizes = text();
    Shape shape;
    for (size_t at = 0; at + sizeof(int64_t) <= sizes.size(); at += sizeof(int64_t)) {
      int64_t size = 0;
      std::memcpy(&size, &sizes[at], sizeof size);
      shape.push_back(size);
    }
    const auto elements = std::make_shared<std::string>(text());
    Tensor tensor = Tensor::borrow(*type, shape, elements->data(), elements);
    if (tensor.byte_size() != elements->size()) throw invalid("an array's bytes do not match its shape");
    return tensor;
  }

 private:
  std::vector<std::string> parts_;
  size_t next_ = 0;
};

class Results {
 public:
  void add(std::string text) { parts_.emplace_back(texts_.emplace_back(std::move(text))); }

  void add(const Tensor& tensor) {
    if (!is_plain(tensor.type())) {
      throw unsupported("an output of {} cannot be an NDArray", to_string(tensor.type()));
    }
    const std::vector<int64_t> sizes(tensor.shape().begin(), tensor.shape().end());
    add(to_string(tensor.type()));
    add(std::string(reinterpret_cast<const char*>(sizes.data()), sizes.size() * sizeof sizes[0]));
    parts_.emplace_back(static_cast<const char*>(tensors_.emplace_back(tensor).raw()), tensor.byte_size());
  }

  const std::vector<std::string_view>& parts() const { return parts_; }

 private:
  std::deque<std::string> texts_;
  std::vector<Tensor> tensors_;
  std::vector<std::string_view> parts_{"done"};
};

Tensor decode(Arguments& arguments) {
  const std::string file = arguments.text();
  if (arguments.number() != 1) return media::decode_picture(file).pixels;
  // OpenCV takes a JPEG's own luma.
  return file.starts_with("\xFF\xD8") ? media::decode_image(file, {.channels = 1})
                                      : media::to_grey(media::decode_picture(file).pixels);
}

Tensor resize(Arguments& arguments) {
  // By OpenCV's numbers.
  using enum media::ResizeKernel;
  constexpr std::array kKernels{nearest, linear, cubic, area, lanczos};
  const Tensor picture = arguments.tensor();
  const int64_t height = arguments.number();
  const int64_t width = arguments.number();
  if (picture.rank() != 3 || picture.size() == 0 || std::max(picture.dim(0), picture.dim(1)) > media::kLongestSide ||
      std::min(height, width) < 1 || std::max(height, width) > media::kLongestSide ||
      height * width > media::kMostPixels) {
    throw invalid("a picture of shape {} cannot be resized to {}x{}", to_string(picture.shape()), width, height);
  }
  const media::ResizeFilter filter{media::ResizeLibrary::opencv, kKernels.at(static_cast<size_t>(arguments.number()))};
  return media::resize({picture}, {filter, {height, 0, height}, {width, 0, width}});
}

class Engine {
 public:
  Engine(ModelCache& models, std::stop_token cancel) : models_(models), options_{.cancel = std::move(cancel)} {}

  void answer(Arguments arguments, Results& results) {
    const std::string verb = arguments.text();
    if (verb == "forward") {
      forward(arguments, results);
    } else if (verb == "load") {
      load(arguments, results);
    } else {
      results.add(verb == "decode" ? decode(arguments) : resize(arguments));
    }
  }

 private:
  struct Loaded {
    CompiledModel model;
    std::vector<std::string> outputs;
  };

  void load(Arguments& arguments, Results& results) {
    const ModelFiles files{arguments.text(), arguments.text()};
    const std::string device = arguments.text();
    std::vector<std::string> outputs;
    while (!arguments.empty()) outputs.push_back(arguments.text());
    // A handler that loads its model for every request gets the same handle each time.
    const std::string handle = fmt::format("{}\n{}\n{}\n{}", files.path.string(), files.weights.string(), device,
                                           quoted_names(outputs, std::identity()));
    const CompiledModel model = models_.get(files, device, !outputs.empty()).compiled;
    loaded_.insert({handle, {model, std::move(outputs)}});
    results.add(handle);
    for (const Port& input : model.signature().inputs) {
      results.add(input.name);
      results.add(to_string(input.type));
    }
  }

  void forward(Arguments& arguments, Results& results) const {
    const Loaded& loaded = loaded_.at(arguments.text());
    InferRequest request = loaded.model.create_infer_request();
    request.select_outputs(loaded.outputs);
    while (!arguments.empty()) {
      const std::string name = arguments.text();
      request.set_input(name, arguments.tensor());
    }
    request.infer(options_);
    for (const std::string& name : request.output_names()) results.add(request.output(name));
  }

  ModelCache& models_;
  RunOptions options_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace

void answer_engine_calls(const Channel& channel, ModelCache& models, const std::stop_token& cancel) {
  Engine engine(models, cancel);
  try {
    for (;;) {
      Arguments arguments(channel.receive());
      Results results;
      try {
        engine.answer(std::move(arguments), results);
      } catch (const std::exception&) {
        channel.send({"error", current_error().what()});
        continue;
      }
      channel.send(results.parts());
    }
  } catch (const std::exception&) {
    channel.hang_up();
  }
}

}  // namespace inferry::serving
