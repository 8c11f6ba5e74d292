#include "engine/session.h"

#include <algorithm>

#include "backends/devices.h"
#include "base/errors.h"
#include "base/machine.h"
#include "engine/feeds.h"
#include "passes/rows.h"

namespace inferry {
namespace {

// An input that decides an axis, a rank or a branch is small. Anything larger is data, and is never part of a key.
constexpr size_t kMaxSpecializedBytes = 4096;

constexpr size_t kRowProofBytes = size_t{256} << 10;

size_t program_budget(const CompileOptions& options) {
  return std::min(options.cache_budget.value_or(memory_limit() / 8), size_t{32} << 20);
}

void append_text(std::string& key, std::string_view text) { (key += std::to_string(text.size()) += ':') += text; }

std::string general_key(const TensorMap& feeds, const std::vector<std::string>& fetches) {
  std::string key = std::to_string(feeds.size()) + '|';
  for (const auto& [name, tensor] : feeds) {
    append_text(key, name);
    const bool has_items = tensor.type() == ElementType::list && tensor.size() > 0;
    const Tensor& sample = has_items ? *tensor.data<Tensor>() : tensor;
    key += {static_cast<char>(has_items), static_cast<char>(sample.type()), static_cast<char>(sample.rank())};
  }
  for (const std::string& name : fetches) append_text(key, name);
  return key;
}

bool can_be_constant(const Tensor& tensor) {
  return is_plain(tensor.type()) && tensor.byte_size() <= kMaxSpecializedBytes;
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Session::Session(std::shared_ptr<const Source> source, const CompileOptions& options)
    : source_(std::move(source)),
      signatures_(source_->signatures()),
      takes_any_rows_(source_->takes_any_rows()),
      threads_(options.threads),
      backend_(make_backend(options)),
      on_demand_(program_budget(options)),
      row_proofs_(kRowProofBytes),
      state_(source_->first_state()) {
  const bool may_need_more = takes_any_rows_ && std::ranges::any_of(signatures_, [](const Signature& signature) {
                               return std::ranges::any_of(signature.inputs, limits_rows);
                             });
  for (const Signature& signature : signatures_) {
    try {
      compile_signature(signature,
                        options.signatures_only && !may_need_more && pinned_.size() + 1 == signatures_.size());
    } catch (const NeedsSpecialization&) {
      if (!source_) throw;
    } catch (const Error&) {
      // The part of the graph that a caller goes on to ask for may be sound, and the rest says its error then.
      if (options.signatures_only) throw;
    }
  }
}

void Session::compile_signature(const Signature& signature, bool is_last_import) {
  Pinned pinned{signature.inputs};
  for (const auto& [name, tensor] : state_)
    pinned.inputs.push_back({name, name, tensor.type(), Shape::filled(tensor.rank(), -1)});
  std::ranges::sort(pinned.inputs, {}, &Port::tensor);
  std::map<std::string, Type> feeds;
  for (const Port& input : pinned.inputs) {
    if (!input.shape || input.type == ElementType::list) return;
    feeds[input.tensor] = declared_type(input.type, *input.shape);
  }
  for (const Port& output : signature.outputs) pinned.fetches.push_back(output.tensor);
  for (const auto& [name, tensor] : state_) pinned.fetches.push_back(name);
  Graph graph = import_graph(feeds, pinned.fetches);
  // Before the passes, so that each weight can go as soon as they have made another form of it.
  if (is_last_import) source_.reset();
  pinned.program = compile(std::move(graph));
  pinned_.push_back(std::move(pinned));
}

Graph Session::import_graph(const std::map<std::string, Type>& feeds, const std::vector<std::string>& fetches) const {
  Builder builder;
  NamedValues values;
  for (const auto& [name, type] : feeds) {
    builder.set_origin({name});
    const Value input = builder.input(type.without_content());
    values[name] = type.constant ? builder.constant(*type.constant) : input;
  }
  Values outputs = source_->import(builder, values, fetches);
  return builder.finish(std::move(outputs));
}

std::unique_ptr<const Program> Session::compile(Graph graph) const {
  return std::make_unique<const Program>(std::move(graph), *backend_);
}

std::shared_ptr<const Session::Compiled> Session::compile_for(const std::string& key, const TensorMap& feeds,
                                                              const std::vector<std::string>& fetches,
                                                              const Specialization& fixed) const {
  const auto require_tensor = [this](const std::string& name) {
    if (!source_->has_tensor(name)) throw unknown_tensor(name);
  };
  std::ranges::for_each(fetches, require_tensor);
  auto compiled = std::make_shared<Compiled>(key);
  std::map<std::string, Type> types;
  std::vector<const Tensor*> tensors;
  for (const auto& [name, tensor] : feeds) {
    require_tensor(name);
    const int position = static_cast<int>(tensors.size());
    tensors.push_back(&tensor);
    Port& port =
        compiled->declared.emplace_back(source_->declared_input(name).value_or(Port{name, name, tensor.type()}));
    if (takes_any_rows_) port = with_any_rows(port, tensor);
    check_feed(port, tensor);
    if (fixed.values.contains(position)) {
      types[name] = Type::of_constant(tensor.clone());
    } else if (fixed.shapes.contains(position) || tensor.type() == ElementType::list) {
      types[name] = Type::of_shape(tensor);
    } else {
      types[name] = declared_type(tensor.type(), port.shape.value_or(Shape::filled(tensor.rank(), -1)));
    }
  }

  try {
    compiled->program = compile(import_graph(types, fetches));
  } catch (const NeedsSpecialization& needs) {
    // Shapes are tried first, with the values of whole numbers: they change less often than other values do.
    Specialization& next = compiled->needs = fixed;
    next.shapes.insert(needs.shapes.begin(), needs.shapes.end());
    for (const int position : needs.values) {
      next.shapes.insert(position);
      if (!is_float(tensors[position]->type()) && can_be_constant(*tensors[position])) next.values.insert(position);
    }
    if (next == fixed) {
      std::ranges::copy_if(needs.values, std::inserter(next.values, next.values.end()),
                           [&](int position) { return can_be_constant(*tensors[position]); });
    }
    if (next == fixed) throw Error(static_cast<const Error&>(needs));
  }
  return compiled;
}

// Each miss says what more to key on, so a run walks from the general key to the first that has a Program.
std::shared_ptr<const Session::Compiled> Session::program_for(const TensorMap& feeds,
                                                              const std::vector<std::string>& fetches) {
  std::string key = general_key(feeds, fetches);
  Specialization fixed;
  while (true) {
    std::shared_ptr<const Compiled> compiled = on_demand_.find(key);
    if (!compiled) {
      const std::scoped_lock lock(compiling_);
      compiled = on_demand_.find(key);
      if (!compiled) {
        compiled = compile_for(key, feeds, fetches, fixed);
        const size_t bytes = sizeof(Compiled) + 2 * key.size() + (compiled->program ? compiled->program->bytes() : 0);
        on_demand_.insert(key, compiled, bytes);
      }
    }
    if (compiled->program) return compiled;

    fixed = compiled->needs;
    key += '|';
    for (int position = 0; const auto& [name, tensor] : feeds) {
      if (fixed.shapes.contains(position)) key += to_string(tensor.shape());
      if (fixed.values.contains(position) && !can_be_constant(tensor)) fixed.values.erase(position);
      if (fixed.values.contains(position))
        append_text(key, {static_cast<const char*>(tensor.raw()), tensor.byte_size()});
      ++position;
    }
  }
}

const Session::Pinned* Session::pinned_for(const TensorMap& feeds, const std::vector<std::string>& fetches) const {
  for (const Pinned& pinned : pinned_) {
    if (!std::ranges::equal(pinned.inputs, feeds, {}, &Port::tensor, &TensorMap::value_type::first)) continue;
    if (takes_any_rows_ && source_ &&
        !std::ranges::equal(pinned.inputs, feeds, fits_shape, {}, &TensorMap::value_type::second))
      continue;
    // Fewer outputs get a Program of their own, where one can still be made.
    const bool covers = std::ranges::all_of(fetches, [&](const auto& name) { return contains(pinned.fetches, name); });
    const bool all_wanted =
        std::ranges::all_of(pinned.fetches, [&](const auto& name) { return contains(fetches, name); });
    if (covers && (all_wanted || !source_)) return &pinned;
  }
  return nullptr;
}

void Session::refuse_outside_signatures(const TensorMap& feeds, const std::vector<std::string>& fetches) const {
  const auto port_name = [](const Port& port) { return port.name; };
  std::string offered;
  for (const Signature& signature : signatures_) {
    offered += fmt::format("{}{} for {}", offered.empty() ? "" : ", or ", quoted_names(signature.inputs, port_name),
                           quoted_names(signature.outputs, port_name));
  }
  std::vector<std::string> given;
  for (const auto& [name, tensor] : feeds) {
    if (!state_.contains(name)) given.push_back(name);
  }
  throw invalid("no signature gives {} from {}",
                quoted_names(std::span(fetches).first(fetches.size() - state_.size()), std::identity()),
                given.empty() ? "no input" : quoted_names(given, std::identity()))
      .with_remedy(fmt::format("Pass {}.", offered));
}

void Session::add_state(TensorMap& feeds, std::vector<std::string>& fetches) const {
  for (const auto& [name, tensor] : state_) {
    feeds[name] = tensor;
    fetches.push_back(name);
  }
}

std::vector<Tensor> Session::run(const TensorMap& feeds, const std::vector<std::string>& fetches,
                                 const RunOptions& options) {
  if (state_.empty()) return run_program_for(feeds, fetches, options);
  const std::scoped_lock lock(updating_);
  TensorMap all_feeds = feeds;
  std::vector<std::string> all_fetches = fetches;
  add_state(all_feeds, all_fetches);
  std::vector<Tensor> results = run_program_for(all_feeds, all_fetches, options);
  for (size_t next = fetches.size(); auto& [name, tensor] : state_) tensor = std::move(results[next++]);
  results.resize(fetches.size());
  return results;
}

bool Session::keeps_rows_apart(const TensorMap& feeds, const std::vector<std::string>& fetches) {
  if (has_state()) return false;
  const Pinned* pinned = pinned_for(feeds, fetches);
  if (pinned == nullptr && !source_) return false;
  std::shared_ptr<const Compiled> compiled;
  std::vector<Shape> shapes;
  try {
    if (pinned == nullptr) compiled = program_for(feeds, fetches);
    for (const auto& [name, tensor] : feeds) {
      check_feed((pinned != nullptr ? pinned->inputs : compiled->declared)[shapes.size()], tensor);
      shapes.push_back(tensor.shape());
    }
  } catch (const Error&) {
    return false;
  }

  // Programs that differ by a scalar's value have different graphs.
  std::string key = pinned != nullptr ? std::to_string(pinned - pinned_.data()) : compiled->key;
  for (Shape shape : shapes) {
    if (shape.rank() > 0) shape[0] = 0;
    key.append(reinterpret_cast<const char*>(shape.begin()), shape.rank() * sizeof(int64_t));
  }
  if (const std::shared_ptr<const bool> known = row_proofs_.find(key)) return *known;
  const bool apart =
      inferry::keeps_rows_apart((pinned != nullptr ? pinned->program : compiled->program)->outline(), shapes);
  const size_t bytes = key.size() + 128;
  row_proofs_.insert(std::move(key), std::make_shared<const bool>(apart), bytes);
  return apart;
}

std::vector<Placement> Session::placement(TensorMap feeds, std::vector<std::string> fetches) {
  const std::scoped_lock lock(updating_);
  add_state(feeds, fetches);
  if (const Pinned* pinned = pinned_for(feeds, fetches)) return pinned->program->placement();
  if (!source_) refuse_outside_signatures(feeds, fetches);
  return program_for(feeds, fetches)->program->placement();
}

std::vector<Tensor> Session::run_program_for(const TensorMap& feeds, const std::vector<std::string>& fetches,
                                             const RunOptions& options) {
  const auto run_program = [&](const Program& program, const std::vector<Port>& ports) {
    std::vector<Tensor> inputs;
    inputs.reserve(feeds.size());
    for (const auto& [name, tensor] : feeds) {
      check_feed(ports[inputs.size()], tensor);
      inputs.push_back(tensor);
    }
    return program.run(std::move(inputs), Run(options, threads_));
  };

  if (const Pinned* pinned = pinned_for(feeds, fetches)) {
    std::vector<Tensor> all = run_program(*pinned->program, pinned->inputs);
    if (fetches == pinned->fetches) return all;
    std::vector<Tensor> chosen;
    chosen.reserve(fetches.size());
    for (const auto& name : fetches)
      chosen.push_back(all[std::ranges::find(pinned->fetches, name) - pinned->fetches.begin()]);
    return chosen;
  }
  if (!source_) refuse_outside_signatures(feeds, fetches);
  const std::shared_ptr<const Compiled> compiled = program_for(feeds, fetches);
  return run_program(*compiled->program, compiled->declared);
}

const Signature& find_signature(const std::vector<Signature>& signatures, std::string_view name) {
  if (name.empty() && signatures.size() == 1) return signatures.front();
  if (name.empty()) name = kDefaultSignature;
  const auto found = std::ranges::find(signatures, name, &Signature::name);
  if (found != signatures.end()) return *found;
  throw not_found("the model has no signature '{}'", name)
      .with_remedy(fmt::format("Use one of {}.", quoted_names(signatures, [](const Signature& s) { return s.name; })));
}

}  // namespace inferry
