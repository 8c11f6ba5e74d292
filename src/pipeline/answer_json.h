#pragma once

#include "base/json_writer.h"
#include "inferry/answer.h"

namespace inferry::pipeline {

void write_answer(JsonWriter& json, const Answer& answer);

}  // namespace inferry::pipeline
