#include "runtime/weight_store.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "base/memory.h"

namespace inferry {

std::shared_ptr<void> WeightStore::get_any(const Tensor& source, std::string_view form,
                                           FunctionRef<std::shared_ptr<void>()> make) {
  const XXH128_hash_t hash = XXH3_128bits(source.raw(), source.byte_size());
  const std::string key = fmt::format("{:x} {:x} {}{} {}", hash.high64, hash.low64, to_string(source.type()),
                                      to_string(source.shape()), form);

  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= next_sweep_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * entries_.size() + 64;
  }
  std::weak_ptr<void>& entry = entries_[key];
  std::shared_ptr<void> value = entry.lock();
  if (!value) entry = value = make();
  return value;
}

Tensor WeightStore::get_tensor(const Tensor& source, std::string_view form, FunctionRef<Tensor()> make) {
  const auto tensor = get<Tensor>(source, form, [&] { return std::make_shared<Tensor>(make()); });
  return Tensor::borrow(tensor->type(), tensor->shape(), tensor->raw(), tensor);
}

std::shared_ptr<void> WeightStore::allocate_growth(uint64_t bytes) const {
  size_t left = *growth_left_;
  do {
    if (left < bytes) return nullptr;
  } while (!growth_left_->compare_exchange_weak(left, left - bytes));

  struct Grant {
    std::shared_ptr<std::atomic<size_t>> budget;
    size_t bytes = 0;
    std::shared_ptr<void> memory;
    ~Grant() { *budget += bytes; }
  };
  const auto grant = std::make_shared<Grant>();
  grant->budget = growth_left_;
  grant->bytes = bytes;
  grant->memory = allocate_pages(bytes);
  return {grant, grant->memory.get()};
}

}  // namespace inferry
