#include <utility>

#include "base/errors.h"
#include "inferry/inferry.h"
#include "inferry/load.h"

struct inferry_model {
  inferry::LoadedModel loaded;
};

struct inferry_request {
  inferry::LoadedModel model;
  inferry::InferRequest call;
  std::vector<inferry_port> inputs;
  std::vector<inferry_port> outputs;
  std::stop_source stop;
  // What the last run's results point to.
  std::map<std::string, std::vector<inferry_bytes>> strings;
  std::string answer;
};

namespace inferry {
namespace {

static_assert(INFERRY_FLOAT32 == static_cast<int>(ElementType::f32) &&
              INFERRY_LIST == static_cast<int>(ElementType::list));

thread_local std::string last_error;

template <class Work>
inferry_status guarded(Work work) noexcept {
  try {
    work();
    return INFERRY_OK;
  } catch (const Error& error) {
    last_error = error.what();
    return static_cast<inferry_status>(error.status());
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
    return INFERRY_RESOURCE_EXHAUSTED;
  } catch (const std::exception& error) {
    last_error = error.what();
    return INFERRY_INTERNAL;
  }
}

template <class T>
T* given(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw invalid("{} is null", what);
  return pointer;
}

std::string_view text_of(inferry_bytes bytes) {
  return bytes.size == 0 ? std::string_view() : std::string_view(given(bytes.data, "the data"), bytes.size);
}

LoadOptions parse_options(const char* const* words) {
  LoadOptions options;
  for (; words != nullptr && *words != nullptr; words += 2) options.set(words[0], given(words[1], "an option's value"));
  return options;
}

std::vector<inferry_port> describe(const std::vector<Port>& ports) {
  std::vector<inferry_port> described;
  described.reserve(ports.size());
  for (const Port& port : ports) {
    described.push_back({port.name.c_str(), static_cast<inferry_type>(port.type), port.shape ? port.shape->rank() : -1,
                         port.shape ? port.shape->begin() : nullptr});
  }
  return described;
}

Tensor to_tensor(const inferry_tensor& from) {
  if (static_cast<unsigned>(from.type) > INFERRY_STRING)
    throw invalid("type {} cannot be fed", static_cast<int>(from.type));
  if (from.rank < 0) throw invalid("the rank is {}", from.rank);
  const auto type = static_cast<ElementType>(from.type);
  const Shape shape(std::span(from.rank > 0 ? given(from.shape, "the shape") : nullptr, from.rank));
  const size_t width = type == ElementType::string ? sizeof(inferry_bytes) : size_of(type);
  if (from.byte_size % width != 0 || std::cmp_not_equal(from.byte_size / width, shape.count())) {
    throw invalid("{} bytes do not make a {} tensor of shape {}", from.byte_size, to_string(type), to_string(shape));
  }
  if (from.byte_size == 0) return {type, shape};
  given(from.data, "the data");
  if (type != ElementType::string) return Tensor::borrow(type, shape, const_cast<void*>(from.data));
  Tensor strings(type, shape);
  std::ranges::transform(std::span(static_cast<const inferry_bytes*>(from.data), strings.size()),
                         strings.data<std::string>(), text_of);
  return strings;
}

}  // namespace
}  // namespace inferry

using inferry::given;
using inferry::guarded;

const char* inferry_version() { return INFERRY_VERSION; }

const char* inferry_error_message() { return inferry::last_error.c_str(); }

inferry_status inferry_load(const char* path, const char* const* options, inferry_model** model) {
  return guarded([&] {
    *given(model, "the place for the model") = nullptr;
    *model = new inferry_model{inferry::load(given(path, "the path"), inferry::parse_options(options))};
  });
}

inferry_status inferry_load_bytes(inferry_bytes graph, inferry_bytes weights, const char* const* options,
                                  inferry_model** model) {
  return guarded([&] {
    *given(model, "the place for the model") = nullptr;
    const auto bytes_of = [](inferry_bytes file) { return std::as_bytes(std::span(inferry::text_of(file))); };
    *model = new inferry_model{inferry::load(inferry::Core().read_model(bytes_of(graph), bytes_of(weights)),
                                             inferry::parse_options(options).compile)};
  });
}

void inferry_model_free(inferry_model* model) { delete model; }

const char* inferry_signature_name(const inferry_model* model, size_t index) {
  if (model == nullptr || index >= model->loaded.compiled.signatures().size()) return nullptr;
  return model->loaded.compiled.signatures()[index].name.c_str();
}

inferry_status inferry_request_create(const inferry_model* model, const char* signature, inferry_request** request) {
  return guarded([&] {
    *given(request, "the place for the request") = nullptr;
    const inferry::LoadedModel& loaded = given(model, "the model")->loaded;
    const inferry::Signature& chosen = loaded.signature(signature != nullptr ? signature : "");
    *request = new inferry_request{loaded, loaded.compiled.create_infer_request(chosen.name),
                                   inferry::describe(chosen.inputs), inferry::describe(chosen.outputs)};
  });
}

void inferry_request_free(inferry_request* request) { delete request; }

const inferry_port* inferry_input_port(const inferry_request* request, size_t index) {
  return request != nullptr && index < request->inputs.size() ? &request->inputs[index] : nullptr;
}

const inferry_port* inferry_output_port(const inferry_request* request, size_t index) {
  return request != nullptr && index < request->outputs.size() ? &request->outputs[index] : nullptr;
}

inferry_status inferry_set_input(inferry_request* request, const char* name, const inferry_tensor* tensor) {
  return guarded([&] {
    given(name, "the name");
    try {
      given(request, "the request")->call.set_input(name, inferry::to_tensor(*given(tensor, "the tensor")));
    } catch (const inferry::Error& error) {
      throw error.about(fmt::format("input '{}'", name));
    }
  });
}

inferry_status inferry_select_outputs(inferry_request* request, const char* const* names, size_t count) {
  return guarded([&] {
    std::vector<std::string> selected(count);
    for (size_t i = 0; i < count; ++i) selected[i] = given(given(names, "the list of names")[i], "a name");
    given(request, "the request")->call.select_outputs(std::move(selected));
  });
}

inferry_status inferry_run(inferry_request* request) {
  return guarded([&] {
    given(request, "the request")->strings.clear();
    request->call.infer({.cancel = request->stop.get_token()});
  });
}

inferry_status inferry_get_output(inferry_request* request, const char* name, inferry_tensor* tensor) {
  return guarded([&] {
    const inferry::Tensor& output = given(request, "the request")->call.output(given(name, "the name"));
    if (output.type() == inferry::ElementType::list) throw inferry::unsupported("output '{}' is a list", name);
    *given(tensor, "the place for the tensor") = {static_cast<inferry_type>(output.type()), output.rank(),
                                                  output.shape().begin(), output.raw(), output.byte_size()};
    if (tensor->type != INFERRY_STRING) return;
    const auto [entry, is_new] = request->strings.try_emplace(name);
    if (is_new) {
      for (const std::string& text : output.values<std::string>()) entry->second.push_back({text.data(), text.size()});
    }
    tensor->data = entry->second.data();
    tensor->byte_size = std::span(entry->second).size_bytes();
  });
}

inferry_status inferry_answer(inferry_request* request, inferry_bytes item, const char** json) {
  return guarded([&] {
    const inferry::Pipeline& pipeline = given(request, "the request")->model.require_pipeline();
    request->answer = to_json(pipeline(inferry::text_of(item), {.cancel = request->stop.get_token()}));
    *given(json, "the place for the answer") = request->answer.c_str();
  });
}

void inferry_cancel(inferry_request* request) {
  if (request != nullptr) request->stop.request_stop();
}
