#pragma once

#include <string_view>
#include <vector>

#include "protocols/front.h"

// What TensorFlow Serving's REST and gRPC calls share. Errors start with its words, which clients match on.
namespace inferry::protocols::tf_serving {

serving::ModelHandle find_servable(const serving::Repository& models, const ModelChoice& choice);

// The chosen version, or all that have been seen. A label is ignored.
std::vector<serving::VersionStatus> version_statuses(const serving::Repository& models, const ModelChoice& choice);

// Null if there is none of that name. An empty name means the default, and throws `missing` if there is none.
const Signature* find_signature(const serving::ServedModel& model, std::string_view name, Status missing);

// Throws unless the signature is meant for a method that Predict can stand in for.
void require_predict_method(const Signature& signature);

// As "DT_FLOAT".
std::string_view type_name(ElementType type);

}  // namespace inferry::protocols::tf_serving
