#pragma once

#include <span>

#include "pipeline/step.h"

// The steps that inferry.yaml may name. Each is made from its own setting and the port that it serves.
namespace inferry::pipeline {

struct ItemStepKind {
  std::string_view name;
  ItemKind takes;
  ItemStep (*make)(const Setting&, const Port&);
};

struct DerivedStepKind {
  std::string_view name;
  DerivedStep (*make)(const Setting&, const Port&, const Scope&);
};

struct OutputStepKind {
  std::string_view name;
  OutputStep (*make)(const Setting&, const Port&, Scope&);
};

std::span<const ItemStepKind> item_step_kinds();
std::span<const DerivedStepKind> derived_step_kinds();
std::span<const OutputStepKind> output_step_kinds();

}  // namespace inferry::pipeline
