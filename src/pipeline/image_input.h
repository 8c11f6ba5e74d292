#pragma once

#include "pipeline/setting.h"
#include "pipeline/steps.h"

namespace inferry::pipeline {

// The `image` step: decodes a picture, resizes and normalises it, and lays it out as `port` needs.
InputStep make_image_step(const Setting& setting, const Port& port);

}  // namespace inferry::pipeline
