#pragma once

#include "pipeline/step.h"

namespace inferry::pipeline {

// The `image` step: decodes a picture, resizes and normalises it, and lays it out as `port` needs.
ItemStep make_image_step(const Setting& setting, const Port& port);

// Whether that step turns a picture as its EXIF block says.
bool reads_exif(const Setting& setting);

}  // namespace inferry::pipeline
