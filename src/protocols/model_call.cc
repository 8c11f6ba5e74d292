#include "protocols/model_call.h"

#include <algorithm>

#include "base/batch.h"
#include "base/errors.h"

namespace inferry::protocols {
namespace {

constexpr int64_t kMostItems = 4096;

int64_t count_items(const Signature& signature, const TensorMap& inputs) {
  std::optional<int64_t> count;
  for (const Port& port : signature.inputs) {
    const auto input = inputs.find(port.name);
    if (input == inputs.end()) throw invalid("input '{}' is missing", port.name);
    const Tensor& items = input->second;
    if (items.type() != ElementType::string || items.size() == 0 ||
        (items.rank() > 0 && items.dim(0) != items.size()) || items.size() != count.value_or(items.size())) {
      throw invalid("input '{}' is {} of shape {}", port.name, to_string(items.type()), to_string(items.shape()))
          .with_remedy("Send the pipeline one string for each picture or text, and as many for every input.");
    }
    count = items.size();
  }
  if (count > kMostItems) throw invalid("the request has more than {} items", kMostItems).with_remedy("Send fewer.");
  return count.value_or(0);
}

// One row for each item.
Tensor stack_tensors(const std::string& output, std::span<const Answers> answers) {
  std::vector<Tensor> rows;
  for (const Answers& item : answers) {
    const auto& answer = std::get<Tensor>(item.at(output));
    const bool has_row_axis = answer.rank() > 0 && answer.dim(0) == 1;
    Shape shape{1};
    for (int axis = has_row_axis ? 1 : 0; axis < answer.rank(); ++axis) shape.push_back(answer.dim(axis));
    rows.push_back(answer.reshaped(shape));
    if (shape != rows.front().shape()) {
      throw invalid("output '{}' does not have one shape for all the items", output).with_remedy("Send one at a time.");
    }
  }
  return join_rows(rows);
}

Tensor json_texts(const std::string& output, std::span<const Answers> answers) {
  Tensor texts(ElementType::string, {std::ssize(answers)});
  std::ranges::transform(answers, texts.data<std::string>(),
                         [&](const Answers& item) { return to_json(item.at(output)); });
  return texts;
}

}  // namespace

Items ModelCall::ItemWork::item(int64_t index) const {
  Items item;
  for (const auto& [name, tensor] : request.inputs) item.emplace(name, tensor.data<std::string>()[index]);
  return item;
}

Answers ModelCall::ItemWork::wanted(Answers answers) const {
  if (request.outputs.empty()) return answers;
  Answers chosen;
  for (const std::string& name : request.outputs) {
    if (!chosen.insert(answers.extract(name)).inserted) {
      throw invalid("the pipeline uses output '{}' for another's answer", name)
          .with_remedy("Ask for that one, or for all.");
    }
  }
  return chosen;
}

const Signature* ModelCall::item_signature(const serving::ServedModel& model, std::string_view signature,
                                           std::string_view input) {
  if (!model.pipeline) return nullptr;
  const std::string& own = model.compiled.signature(model.pipeline->signature()).name;
  const std::vector<std::string> inputs = model.pipeline->input_names();
  if ((!signature.empty() && signature != own) || (!input.empty() && std::ranges::count(inputs, input) == 0)) {
    return nullptr;
  }
  items_ = std::make_unique<ItemWork>();
  Signature& ports = items_->signature;
  ports.name = own;
  for (const std::string& name : inputs) ports.inputs.push_back({.name = name, .type = ElementType::string});
  for (const std::string& name : model.pipeline->output_names()) ports.outputs.push_back({.name = name});
  return &ports;
}

serving::Inference ModelCall::parse(const serving::ServedModel& model) {
  serving::Inference inference = decode(model);
  if (!items_) return inference;
  items_->count = count_items(items_->signature, inference.inputs);
  items_->request = std::move(inference);
  if (items_->count > 1) return {};
  // A lone item's run is left to the server, which may merge it with others.
  const Pipeline& pipeline = *model.pipeline;
  items_->prepared = pipeline.prepare(items_->item(0));
  return {&model.compiled.signature(pipeline.signature()), items_->prepared.tensors, pipeline.output_names()};
}

void ModelCall::encode(const serving::ServedModel& model, const TensorMap& outputs) {
  if (!items_) return write(model, outputs);
  const Answers answers = items_->wanted(model.pipeline->interpret(items_->prepared, outputs));
  write_answers(model, {&answers, 1});
}

void ModelCall::run(const serving::ServedModel& model, const RunOptions& options) {
  std::vector<Items> batch(items_->count);
  for (int64_t index = 0; index < items_->count; ++index) batch[index] = items_->item(index);
  std::vector<Answers> answers;
  for (Outcome& outcome : model.pipeline->run_batch(batch, options)) {
    if (const auto* error = std::get_if<Error>(&outcome)) throw within(*error, fmt::format("item {}", answers.size()));
    answers.push_back(items_->wanted(std::get<Answers>(std::move(outcome))));
  }
  write_answers(model, answers);
}

void ModelCall::write_answers(const serving::ServedModel& model, std::span<const Answers> answers) {
  TensorMap outputs;
  for (const auto& [name, answer] : answers.front()) {
    outputs.emplace(name,
                    std::holds_alternative<Tensor>(answer) ? stack_tensors(name, answers) : json_texts(name, answers));
  }
  write(model, outputs);
}

void submit(serving::Server& server, const ModelChoice& choice, FindModel find, std::unique_ptr<ModelCall> call) {
  serving::ModelHandle model;
  try {
    model = find(server.models(), choice);
  } catch (const std::exception&) {
    const Error error = serving::current_error();
    server.record_refusal(choice.name, call->info, error);
    return call->finish(&error);
  }
  server.submit(std::move(model), std::move(call));
}

}  // namespace inferry::protocols
