#include "formats/keras/weights.h"

#include <algorithm>
#include <cctype>

#include "formats/keras/rules.h"

namespace inferry::keras {
namespace {

WeightCount expected(const Layer& layer) {
  return layer.rule == nullptr || layer.rule->weights == nullptr ? WeightCount{} : layer.rule->weights(layer.config);
}

// Its own and those of the layers within it.
size_t expected_total(const Layer& layer) {
  const WeightCount own = expected(layer);
  size_t total = own.parameters + own.statistics;
  for (const Layer& inner : layer.inner) total += expected_total(inner);
  return total;
}

bool is_supported(const Layer& layer) {
  return layer.rule != nullptr && std::ranges::all_of(layer.inner, is_supported);
}

Error wrong_count(const Layer& layer, size_t found) {
  return invalid("layer '{}' ({}) takes {} weights, but the file has {} for it", layer.name, layer.class_name,
                 expected_total(layer), found)
      .with_remedy(
          "Give the weights that were saved from this model. If the layer is a custom one, export a SavedModel.");
}

// The layout of .h5 files: a group for each layer of the outermost model, with a list of all the weights within it.
class ListedWeights {
 public:
  ListedWeights(const Hdf5File& file, std::string root) : file_(file), root_(std::move(root)) {}

  void assign(Layer& model) const {
    std::vector<std::string> groups = file_.list(root_, "layer_names");
    std::erase_if(groups, [&](const std::string& name) { return weight_names(name).empty(); });
    const std::set<std::string> saved(groups.begin(), groups.end());
    std::vector<Layer*> layers;
    for (Layer& layer : model.inner) {
      if (expected_total(layer) > 0 || (!is_supported(layer) && saved.contains(layer.name))) layers.push_back(&layer);
    }
    // Keras pairs them by position, so weights saved from a second copy of the model fit although their names differ.
    const bool by_position = layers.size() == groups.size() && !std::ranges::all_of(layers, [&](const Layer* layer) {
                               return saved.contains(layer->name);
                             });
    for (size_t index = 0; index < layers.size(); ++index) {
      if (is_supported(*layers[index])) share_out(*layers[index], by_position ? groups[index] : layers[index]->name);
    }
    if (is_supported(model) && layers.size() != groups.size()) {
      throw invalid("the model has {} layers with weights, but the file has weights for {}", layers.size(),
                    groups.size())
          .with_remedy(
              "Give the weights that were saved from this model. If it has custom layers, export a SavedModel.");
    }
  }

 private:
  std::string path_of(const std::string& group) const { return root_.empty() ? group : root_ + '/' + group; }
  std::vector<std::string> weight_names(const std::string& group) const {
    return file_.list(path_of(group), "weight_names");
  }

  static bool is_statistic(std::string_view name) {
    name.remove_prefix(name.rfind('/') + 1);
    return std::ranges::any_of(words("moving_ mean variance count"),
                               [&](auto start) { return name.starts_with(start); });
  }

  static void list_all(Layer& layer, std::vector<Layer*>& layers) {
    layers.push_back(&layer);
    for (Layer& inner : layer.inner) list_all(inner, layers);
  }

  // Sorts the layer and those within it into the order of their trainable weights, and of their frozen ones.
  static void sort_by_training(Layer& layer, std::vector<Layer*>& trainable, std::vector<Layer*>& frozen) {
    std::vector<Layer*> inner_frozen;
    std::vector<Layer*>& rest = layer.config["trainable"].flag(true) ? trainable : frozen;
    rest.push_back(&layer);
    for (Layer& inner : layer.inner) sort_by_training(inner, rest, inner_frozen);
    frozen.insert(frozen.end(), inner_frozen.begin(), inner_frozen.end());
  }

  // Versions differ in where they list a nested model's running statistics, but those are in the order of the layers.
  void share_out(Layer& layer, const std::string& group) const {
    std::vector<std::string> names = weight_names(group);
    if (names.size() != expected_total(layer)) throw wrong_count(layer, names.size());
    std::ranges::stable_partition(names, [](const std::string& name) { return !is_statistic(name); });
    auto name = names.begin();
    const auto give = [&](const std::vector<Layer*>& layers, int WeightCount::* kind) {
      for (Layer* owner : layers) {
        for (int left = expected(*owner).*kind; left > 0; --left) owner->weights.push_back(dataset(group, *name++));
      }
    };
    std::vector<Layer*> trainable;
    std::vector<Layer*> frozen;
    std::vector<Layer*> all;
    sort_by_training(layer, trainable, frozen);
    list_all(layer, all);
    give(trainable, &WeightCount::parameters);
    give(frozen, &WeightCount::parameters);
    give(all, &WeightCount::statistics);
  }

  const Tensor& dataset(const std::string& group, const std::string& name) const {
    const auto found = file_.datasets.find(path_of(group) + '/' + name);
    if (found != file_.datasets.end()) return found->second;
    throw invalid("weight '{}' of layer '{}' is not in the file", name, group).with_remedy("Save the model again.");
  }

  const Hdf5File& file_;
  std::string root_;
};

// As Keras spells a class in a path: "Conv2DTranspose" is "conv2d_transpose", and "PReLU" is "p_re_lu".
std::string snake_case(std::string_view name) {
  const auto is_lower = [&](size_t at) { return at < name.size() && name[at] >= 'a' && name[at] <= 'z'; };
  std::string result;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_upper = name[at] >= 'A' && name[at] <= 'Z';
    if (is_upper && at > 0 && (is_lower(at - 1) || is_lower(at + 1))) result += '_';
    result += is_upper ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return result;
}

// The layout of .keras and .weights.h5 files: a tree of attributes, where a list's items are named by class and count.
class KeyedWeights {
 public:
  KeyedWeights(const Hdf5File& file, const Version& version) : file_(file), version_(version) {}

  // `path` is empty or ends in a slash.
  void assign(Layer& layer, const std::string& path) {
    if (const Layer* first = saved_before(layer)) return copy_weights(*first, layer);
    seen_.emplace(layer.name, &layer);
    if (layer.rule == nullptr) return;
    if (layer.is_model()) {
      // Keras 2.13 and 2.14 reached the layers through another attribute.
      const std::string former = path + "_layer_checkpoint_dependencies/";
      const auto next = file_.datasets.lower_bound(former);
      return assign_list(layer,
                         next != file_.datasets.end() && next->first.starts_with(former) ? former : path + "layers/");
    }
    if (layer.type == "StackedRNNCells") return assign_list(layer, path + "cells/");
    if (layer.type == "RNN") return assign(layer.inner[0], path + "cell/");
    if (layer.type == "TimeDistributed") return assign(layer.inner[0], path + "layer/");
    if (layer.type == "Bidirectional") {
      assign(layer.inner[0], path + "forward_layer/");
      return assign(layer.inner[1], path + "backward_layer/");
    }
    append_variables(layer, path);
    for (const std::string_view part : words("cell query_dense key_dense value_dense output_dense")) {
      append_variables(layer, fmt::format("{}{}/", path, part));
      append_variables(layer, fmt::format("{}_{}/", path, part));
    }
    if (layer.weights.size() != expected_total(layer)) throw wrong_count(layer, layer.weights.size());
  }

 private:
  // A layer that several models use is saved where it is first met. Only the later copies are sure to be marked.
  const Layer* saved_before(const Layer& layer) const {
    const Layer* found = nullptr;
    const auto [first, last] = seen_.equal_range(layer.name);
    for (auto next = first; layer.shared_id && next != last; ++next) {
      const Layer* other = next->second;
      if (other->shared_id == layer.shared_id) return other;
      if (other->shared_id || other->type != layer.type) continue;
      if (found != nullptr) {
        throw unsupported("shared layer '{}' has the name of another layer", layer.name)
            .with_remedy("Rename one, or save the model as .h5.");
      }
      found = other;
    }
    return found;
  }

  static void copy_weights(const Layer& from, Layer& to) {
    to.weights = from.weights;
    for (size_t index = 0; index < std::min(from.inner.size(), to.inner.size()); ++index) {
      copy_weights(from.inner[index], to.inner[index]);
    }
  }

  void assign_list(Layer& owner, const std::string& path) {
    std::map<std::string, int> counts;
    for (Layer& layer : owner.inner) {
      if (layer.is_op()) continue;
      // This one class is exported under another name than its own.
      const std::string name =
          snake_case(layer.type == "GroupQueryAttention" ? "GroupedQueryAttention" : layer.class_name);
      // Keras 2 does not count a layer that it has saved elsewhere.
      const bool counted = version_.at_least(3) || saved_before(layer) == nullptr;
      const int count = counted ? counts[name]++ : 0;
      assign(layer, count == 0 ? fmt::format("{}{}/", path, name) : fmt::format("{}{}_{}/", path, name, count));
    }
  }

  void append_variables(Layer& layer, const std::string& path) const {
    for (int index = 0;; ++index) {
      const auto found = file_.datasets.find(fmt::format("{}vars/{}", path, index));
      if (found == file_.datasets.end()) return;
      layer.weights.push_back(found->second);
    }
  }

  const Hdf5File& file_;
  const Version& version_;
  std::multimap<std::string_view, const Layer*> seen_;
};

}  // namespace

void assign_weights(Layer& model, const Hdf5File& file, const Version& version) {
  for (const char* root : {"model_weights", ""}) {
    if (!file.list(root, "layer_names").empty()) return ListedWeights(file, root).assign(model);
  }
  KeyedWeights(file, version).assign(model, "");
}

}  // namespace inferry::keras
