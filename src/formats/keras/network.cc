#include "formats/keras/network.h"

#include "base/errors.h"
#include "formats/refusals.h"

namespace inferry::keras {
namespace {

// The calls behind `fetches`, each after those that it reads. They are given as references to their first outputs.
std::vector<Reference> calls_for(const Layer& model, const std::map<Reference, Flow>& feeds,
                                 const std::vector<Reference>& fetches) {
  std::vector<Reference> order;
  std::map<Reference, bool> finished;
  std::vector<std::pair<Reference, bool>> pending;  // With whether what it reads is done.
  const auto need = [&](const Reference& read) {
    if (!feeds.contains(read)) pending.emplace_back(Reference{read.layer, read.call}, false);
  };
  std::for_each(fetches.rbegin(), fetches.rend(), need);
  while (!pending.empty()) {
    const auto [call, is_ready] = pending.back();
    pending.pop_back();
    const Layer& layer = model.inner[call.layer];
    if (is_ready) {
      finished[call] = true;
      order.push_back(call);
    } else if (const auto [state, is_new] = finished.emplace(call, false); is_new) {
      pending.emplace_back(call, true);
      if (layer.calls.empty()) continue;
      std::for_each(layer.calls[call.call].reads.rbegin(), layer.calls[call.call].reads.rend(), need);
    } else if (!state->second) {
      throw invalid("layer '{}' depends on its own output", layer.name);
    }
  }
  // Keras runs the layers in the order of the file, which matters where one takes a mask off its input.
  const auto follows_its_inputs = [&](const Reference& call) {
    const std::vector<Call>& calls = model.inner[call.layer].calls;
    return calls.empty() ||
           std::ranges::all_of(calls[call.call].reads, [&](const Reference& read) { return read < call; });
  };
  if (std::ranges::all_of(order, follows_its_inputs)) std::ranges::sort(order);
  return order;
}

void refuse_unsupported(const std::vector<UnsupportedOp>& ops) {
  if (ops.empty()) return;
  std::string list;
  for (const UnsupportedOp& op : ops) {
    list += fmt::format("{}{} (layer '{}'{})", list.empty() ? "" : ", ", op.type, op.first_node,
                        op.count > 1 ? fmt::format(" and {} more", op.count - 1) : "");
  }
  throw unsupported("the model has Lambda, custom or other layers that are not supported: {}", list)
      .with_remedy(kSavedModelRemedy);
}

void require_inputs(const std::vector<const Layer*>& layers) {
  std::vector<Port> missing;
  for (const Layer* layer : layers) {
    if (layer->calls.empty()) missing.push_back({layer->name});
  }
  refuse_missing(missing);
}

}  // namespace

std::vector<UnsupportedOp> unsupported_among(std::vector<const Layer*> layers) {
  UnsupportedOps found;
  std::set<const Layer*> seen;
  for (size_t next = 0; next < layers.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows.
    const Layer& layer = *layers[next];
    if (!seen.insert(&layer).second) continue;
    for (const Layer& inner : layer.inner) layers.push_back(&inner);
    if (layer.rule == nullptr) found.add(layer.type, layer.name);
  }
  return found.list();
}

Flows import_network(Import& import, const Layer& model, std::map<Reference, Flow> feeds,
                     const std::vector<Reference>& fetches) {
  const std::vector<Reference> calls = calls_for(model, feeds, fetches);
  std::vector<const Layer*> layers;
  layers.reserve(calls.size());
  for (const Reference& call : calls) layers.push_back(&model.inner[call.layer]);
  refuse_unsupported(unsupported_among(layers));
  require_inputs(layers);

  std::map<Reference, Flow> known = std::move(feeds);
  const auto look_up = [&](const std::vector<Reference>& reads) {
    Flows flows;
    for (const Reference& read : reads) {
      const auto found = known.find(read);
      if (found == known.end())
        throw not_found("layer '{}' has no output {}", model.inner[read.layer].name, read.output);
      flows.push_back(found->second);
    }
    return flows;
  };
  for (Reference output : calls) {
    const Layer& layer = model.inner[output.layer];
    const Call& call = layer.calls[output.call];
    for (const Flow& flow : apply(import, layer, call, look_up(call.reads))) {
      known.emplace(output, flow);
      ++output.output;
    }
  }
  return look_up(fetches);
}

}  // namespace inferry::keras
