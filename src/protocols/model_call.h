#pragma once

#include <memory>
#include <optional>
#include <span>

#include "protocols/front.h"
#include "protocols/tensor_budget.h"

namespace inferry::protocols {

// A request that runs a model. A protocol only decodes and writes it. Pictures and texts, which come as string
// tensors, are taken through the model's pipeline here.
class ModelCall : public serving::Request {
 public:
  serving::Inference parse(const serving::ServedModel& model) final;
  void encode(const serving::ServedModel& model, const TensorMap& outputs) final;
  void run(const serving::ServedModel& model, const RunOptions& options) override;

 protected:
  explicit ModelCall(const WireOptions& options) : options_(options), budget_(options.max_tensor_bytes) {}

  // A call that gives no signature must override run(), and one that may give a model's own must override write().
  virtual serving::Inference decode(const serving::ServedModel& model) = 0;
  virtual void write(const serving::ServedModel& /*model*/, const TensorMap& /*outputs*/) {}
  // One for each item. By default, an answer that is a tensor is written as a row, and any other as its JSON text.
  virtual void write_answers(const serving::ServedModel& model, std::span<const Answers> answers);

  // What decode() reads a request by, if its first input is strings and they are for the pipeline. Otherwise null.
  // `signature` and `input` are the names that the request gives, or empty.
  const Signature* item_signature(const serving::ServedModel& model, std::string_view signature,
                                  std::string_view input);

  const WireOptions& options_;
  TensorBudget budget_;

 private:
  struct ItemWork {
    Signature signature;
    serving::Inference request;
    int64_t count = 0;
    Prepared prepared;

    Items item(int64_t index) const;
    Answers wanted(Answers answers) const;
  };

  std::unique_ptr<ItemWork> items_;
};

// Queues the call on its model, or finishes it with the reason why not.
void submit(serving::Server& server, const ModelChoice& choice, FindModel find, std::unique_ptr<ModelCall> call);

}  // namespace inferry::protocols
