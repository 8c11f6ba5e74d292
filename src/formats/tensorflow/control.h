#pragma once

#include <functional>

#include "formats/tensorflow/cells.h"

namespace inferry::tensorflow {

// The IR's If and Loop, for Items. Cells that a body writes become further results, and an item that fails spoils only
// what depends on it. The callbacks may be called many times.

using BranchImporter = std::function<Items(Builder& body)>;
Items import_if(Builder& builder, Cells& cells, const Item& condition, const BranchImporter& if_true,
                const BranchImporter& if_false);

// An index that is not that of an earlier branch takes the last.
using CaseImporter = std::function<Items(Builder& body, int64_t branch)>;
Items import_case(Builder& builder, Cells& cells, const Item& index, int64_t count, const CaseImporter& branch);

// What the body returns unchanged is captured and not carried, so weights stay constants in it.
using ConditionImporter = std::function<Item(Builder& body, const Items& state)>;
using TurnImporter = std::function<Items(Builder& body, const Items& state)>;
Items import_loop(Builder& builder, Cells& cells, const Items& first, const ConditionImporter& condition,
                  const TurnImporter& turn);

}  // namespace inferry::tensorflow
