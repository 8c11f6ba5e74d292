#include "formats/tensorflow/cells.h"

#include "base/errors.h"

namespace inferry::tensorflow {

void Cells::default_to(const std::string& name, const Tensor& value) {
  if (!stored_.contains(name) && !first_.contains(name)) first_[name] = root_.constant(value);
}

Item Cells::first(const std::string& name) {
  if (const auto known = first_.find(name); known != first_.end()) return known->second;
  const auto stored = stored_.find(name);
  if (stored == stored_.end()) {
    return failed(invalid("nothing in the model gives {} a value", name)
                      .with_remedy("Export it as a SavedModel, with its variables and its table initialiser."));
  }
  if (const auto* failure = std::get_if<Failure>(&stored->second)) return Item(*failure);
  return first_[name] = root_.constant(std::get<Tensor>(stored->second));
}

Item Cells::read(const std::string& name) {
  const auto known = written_.find(name);
  return known != written_.end() ? known->second : first(name);
}

std::vector<std::string> Cells::changed_since(const Written& before) const {
  std::vector<std::string> names;
  for (const auto& [name, item] : written_) {
    const auto old = before.find(name);
    if (old == before.end() || old->second != item) names.push_back(name);
  }
  return names;
}

}  // namespace inferry::tensorflow
