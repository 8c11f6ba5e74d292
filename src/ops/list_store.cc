#include "ops/list_store.h"

namespace inferry {
namespace {

// The owner of a list made here. A shared_ptr tells its deleter's type, which is how such a list is recognised.
struct Store {
  std::vector<Tensor> items;
  void operator()(void* /*unused*/) { items.clear(); }
};

char not_null;  // What an owner points to: a null one would read as no owner.

}  // namespace

Tensor edit_list(Tensor list, FunctionRef<void(std::vector<Tensor>&)> edit) {
  const bool is_reusable = list.is_sole_owner() && std::get_deleter<Store>(list.owner()) != nullptr;
  std::shared_ptr<void> owner = is_reusable ? list.owner() : std::shared_ptr<void>(&not_null, Store());
  std::vector<Tensor>& items = std::get_deleter<Store>(owner)->items;
  if (!is_reusable) {
    items.reserve(list.size() + 1);
    for (const Tensor& item : list.values<Tensor>()) items.push_back(item.owned());
  }
  edit(items);
  return Tensor::borrow(ElementType::list, {std::ssize(items)}, items.data(), std::move(owner));
}

}  // namespace inferry
