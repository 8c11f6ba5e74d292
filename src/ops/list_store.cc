#include "ops/list_store.h"

#include <mutex>
#include <unordered_map>

namespace inferry {
namespace {

using Items = std::vector<Tensor>;

// A Tensor does not tell who owns its elements, so the vector behind a list is looked up by their address.
class Stores {
 public:
  // Never destroyed, since a list may outlive other static objects.
  static Stores& instance() {
    static auto* const stores = new Stores;
    return *stores;
  }

  std::shared_ptr<Items> take(const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto entry = by_address_.extract(address);
    return entry ? entry.mapped().lock() : nullptr;
  }

  void put(const std::shared_ptr<Items>& items) {
    const std::scoped_lock lock(mutex_);
    by_address_[items->data()] = items;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, std::weak_ptr<Items>> by_address_;
};

void destroy(Items* items) {
  Stores::instance().take(items->data());
  delete items;
}

}  // namespace

Tensor edit_list(Tensor list, FunctionRef<void(Items&)> edit) {
  std::shared_ptr<Items> items = list.is_sole_owner() ? Stores::instance().take(list.raw()) : nullptr;
  if (!items) {
    items = {new Items, destroy};
    items->reserve(list.size() + 1);
    for (const Tensor& item : list.values<Tensor>()) items->push_back(item.owned());
  }
  edit(*items);
  Stores::instance().put(items);
  return Tensor::borrow(ElementType::list, {std::ssize(*items)}, items->data(), items);
}

}  // namespace inferry
