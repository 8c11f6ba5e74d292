#include "formats/tensorflow/item.h"

#include "base/errors.h"

namespace inferry::tensorflow {

Value Item::require_value() const {
  if (value_) return value_;
  if (const auto* failure = as<Failure>()) std::rethrow_exception(failure->error);
  if (const auto* noise = as<Noise>()) std::rethrow_exception(noise->failure.error);
  throw unsupported("a handle is used where a tensor is needed")
      .with_remedy("Export the model with the value that it stands for.");
}

Item current_failure() try { throw; } catch (const Error& error) {
  if (error.status() == Status::resource_exhausted) throw;
  return Item(Failure{std::current_exception()});
}

}  // namespace inferry::tensorflow
