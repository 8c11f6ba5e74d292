// inferry._engine, which _engine.pyi describes. The public classes are written in Python, on top of it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "gate.h"
#include "inferry/convert.h"
#include "inferry/load.h"

namespace inferry::python {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;
using Settings = std::map<std::string, std::string>;

template <class Work>
auto released(Work work) {
  std::optional<decltype(work())> result;
  without_gil([&] { result.emplace(work()); });
  return std::move(*result);
}

// Names come from models' files, and need not be UTF-8.
nb::str to_text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
  return std::as_bytes(std::span(bytes.c_str(), bytes.size()));
}

LoadOptions to_options(const Settings& settings) {
  LoadOptions options;
  for (const auto& [name, value] : settings) options.set(name, value);
  return options;
}

nb::list describe(const std::vector<Port>& ports) {
  nb::list described;
  for (const Port& port : ports) {
    const auto shape = port.shape ? std::optional(std::vector(port.shape->begin(), port.shape->end())) : std::nullopt;
    described.append(nb::make_tuple(to_text(port.name), to_text(port.tensor), to_string(port.type), shape));
  }
  return described;
}

nb::tuple describe(const Signature& signature) {
  return nb::make_tuple(to_text(signature.name), describe(signature.inputs), describe(signature.outputs));
}

std::vector<std::string> names_of(const std::vector<Signature>& signatures) {
  std::vector<std::string> names(signatures.size());
  std::ranges::transform(signatures, names.begin(), &Signature::name);
  return names;
}

RunOptions run_options(const std::stop_source* stop) {
  return {.cancel = stop != nullptr ? stop->get_token() : std::stop_token(), .poll = poll};
}

// A model under one of its signatures.
struct Runner {
  LoadedModel model;
  const Signature* signature;
  // Kept for an IR with variables, which OpenVINO gives each request its own of.
  std::optional<std::pair<Model, CompileOptions>> recipe;

  Runner for_request() const {
    Runner own = *this;
    if (!recipe) return own;
    own.model = released([this] { return load(recipe->first, recipe->second); });
    own.signature = &own.model.signature(signature->name);
    return own;
  }

  nb::dict run(const nb::dict& inputs, nb::handle owner, std::optional<std::vector<std::string>> fetches,
               const std::stop_source* stop, nb::dict results) const {
    // The engine only borrows these, since a buffer must be released with the GIL.
    std::vector<Tensor> held;
    held.reserve(inputs.size());
    InferRequest request = model.compiled.create_infer_request(signature->name);
    for (const auto [key, value] : inputs) {
      std::string_view name;
      std::optional<Tensor> tensor = nb::try_cast(key, name) ? borrow_buffer(value) : std::nullopt;
      const auto port = std::ranges::find(signature->inputs, name, &Port::name);
      nb::object prepared;
      if (!tensor || port == signature->inputs.end() || port->type != tensor->type()) {
        prepared = call_python(nb::getattr(owner, "_prepare"), key, value);
        name = nb::cast<std::string_view>(prepared[0]);
        tensor = narrowed(to_tensor(prepared[1]), name);
      }
      Tensor& kept = held.emplace_back(std::move(*tensor));
      request.set_input(name, is_plain(kept.type()) ? Tensor::borrow(kept.type(), kept.shape(), kept.raw()) : kept);
    }
    if (fetches) request.select_outputs(std::move(*fetches));
    const RunOptions options = run_options(stop);
    without_gil([&] { request.infer(options); });
    for (const std::string& name : request.output_names()) results[to_text(name)] = to_array(request.output(name));
    return results;
  }

  // A tensor stays an array. Any other answer is its JSON, with a segmentation's mask beside it.
  nb::dict answer(const std::map<std::string, nb::bytes>& given) const {
    Items items;
    for (const auto& [name, bytes] : given) items[name] = std::string_view(bytes.c_str(), bytes.size());
    nb::dict results;
    for (auto& [name, answer] : released([&] { return model.require_pipeline().run(items, run_options(nullptr)); })) {
      const auto* const tensor = std::get_if<Tensor>(&answer);
      const auto* const segments = std::get_if<Segmentation>(&answer);
      const nb::object mask = segments != nullptr ? to_array(segments->mask) : nb::none();
      results[to_text(name)] = tensor != nullptr ? to_array(*tensor) : nb::make_tuple(to_text(to_json(answer)), mask);
    }
    return results;
  }

  std::map<std::string, bool> item_is_text() const {
    std::map<std::string, bool> kinds;
    if (!model.pipeline) return kinds;
    for (const std::string& name : model.pipeline->input_names())
      kinds[name] = model.pipeline->item_kind(name) == ItemKind::text;
    return kinds;
  }

 private:
  // NumPy has no bfloat16, so such an input comes as float32.
  Tensor narrowed(Tensor tensor, std::string_view name) const {
    const auto port = std::ranges::find(signature->inputs, name, &Port::name);
    if (port == signature->inputs.end() || port->type != ElementType::bf16) return tensor;
    Tensor narrow(port->type, tensor.shape());
    std::ranges::transform(tensor.values<float>(), narrow.data<BFloat16>(), [](float x) { return BFloat16(x); });
    return narrow;
  }
};

Runner runner_of(LoadedModel model, std::string_view signature) {
  const Signature* const chosen = &model.signature(signature);
  return {std::move(model), chosen};
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const nb::object type_of = nb::module_::import_("inferry._errors").attr("type_of");
    const nb::object type = call_python(type_of, nb::int_(static_cast<int>(error.status())));
    PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
  }
}

void add_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_prop_ro("format", &Model::format)
      .def_prop_ro("signature_names", [](const Model& model) { return names_of(model.signatures()); })
      .def("signature", [](const Model& model, std::string_view name) { return describe(model.signature(name)); })
      .def("reshaped",
           [](const Model& model, const std::map<std::string, std::vector<int64_t>>& shapes) {
             return released([&] { return model.reshaped({shapes.begin(), shapes.end()}); });
           })
      .def("write",
           [](const Model& model, const fs::path& path, const fs::path& weights, const std::string& signature) {
             return released([&] { return write_model(model, path, {.signature = signature, .weights = weights}); });
           })
      .def("copy", [](const Model& model) { return model; })
      .def(
          "into_runner",
          [](Model& model, const Settings& settings, const std::optional<fs::path>& pipeline_beside,
             std::string_view signature) {
            const CompileOptions options = to_options(settings).compile;
            decltype(Runner::recipe) recipe;
            if (model.has_state() && model.format() == "OpenVINO IR") recipe = {model, options};
            Runner runner =
                runner_of(released([&] { return load(std::move(model), options, pipeline_beside); }), signature);
            runner.recipe = std::move(recipe);
            return runner;
          },
          nb::arg(), nb::arg().none(), nb::arg());
  module.def("read_path", [](const fs::path& path, const Settings& settings) {
    return released([&] { return Core().read_model(path, to_options(settings).read); });
  });
  module.def("read_bytes", [](const nb::bytes& graph, const nb::bytes& weights) {
    return released([first = bytes_of(graph), second = bytes_of(weights)] { return Core().read_model(first, second); });
  });
}

void add_runner(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Stop").def(nb::init()).def("request", [](std::stop_source& stop) {
    stop.request_stop();
  });
  nb::class_<Runner>(module, "Runner")
      .def_prop_ro("signature", [](const Runner& runner) { return describe(*runner.signature); })
      .def_prop_ro("signature_names", [](const Runner& runner) { return names_of(runner.model.compiled.signatures()); })
      .def_prop_ro("item_is_text", &Runner::item_is_text)
      .def("under", [](const Runner& runner, std::string_view signature) { return runner_of(runner.model, signature); })
      .def("run", &Runner::run, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("for_request", &Runner::for_request)
      .def("answer", &Runner::answer);
}

}  // namespace

NB_MODULE(_engine, module) {
  // Daemon threads and module globals rightly hold models until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  stop_calls_at_exit(nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident")));
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") = nb::cpp_function(pause_calls),
                                                      nb::arg("after_in_parent") = nb::cpp_function(resume_calls),
                                                      nb::arg("after_in_child") = nb::cpp_function(resume_in_child));
  module.def("version", &version);
  module.def("belongs_to_model", [](const nb::bytes& sibling, const nb::bytes& model_file, const nb::bytes& settings) {
    return belongs_to_model(sibling.c_str(), model_file.c_str(), settings.c_str());
  });
  module.def("devices", [] {
    nb::list names;
    for (const Device& device : Core().devices()) names.append(device.name);
    return names;
  });
  module.def("full_device_name", [](std::string_view name) { return Core().device(name).full_name; });
  add_model(module);
  add_runner(module);
}

}  // namespace inferry::python
