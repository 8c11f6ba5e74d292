#pragma once

#include <vector>

#include "base/function_ref.h"
#include "inferry/tensor.h"

namespace inferry {

// The list after `edit` has changed its items. If it came from this function and nothing else shares it, its storage
// and spare room are reused, so that appending takes constant time on average.
Tensor edit_list(Tensor list, FunctionRef<void(std::vector<Tensor>&)> edit);

}  // namespace inferry
