#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/function_ref.h"
#include "inferry/options.h"
#include "inferry/tensor.h"

namespace inferry {

// Holds each of a model's constants once in each form, for as long as some Program uses it. Constants are known by
// their content, so Programs share them even though each folded its own copy. Thread-safe.
class WeightStore {
 public:
  explicit WeightStore(size_t growth_budget, Precision precision = Precision::exact)
      : precision_(precision), growth_left_(std::make_shared<std::atomic<size_t>>(growth_budget)) {}

  // How exact the forms have to be.
  Precision precision() const { return precision_; }

  // What `make` gives for this content and form, made on first use. A form always names the same T.
  template <class T>
  std::shared_ptr<T> get(const Tensor& source, std::string_view form, FunctionRef<std::shared_ptr<T>()> make) {
    return std::static_pointer_cast<T>(get_any(source, form, [&]() -> std::shared_ptr<void> { return make(); }));
  }
  Tensor get_tensor(const Tensor& source, std::string_view form, FunctionRef<Tensor()> make);

  // Memory for a larger, faster form of some weights; null once the budget is spent. Freeing it refunds the budget.
  std::shared_ptr<void> allocate_growth(uint64_t bytes) const;

 private:
  std::shared_ptr<void> get_any(const Tensor& source, std::string_view form, FunctionRef<std::shared_ptr<void>()> make);

  Precision precision_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> entries_;
  size_t next_sweep_ = 0;
  std::shared_ptr<std::atomic<size_t>> growth_left_;
};

}  // namespace inferry
