#include "pipeline/step_kinds.h"

#include <array>

#include "pipeline/classify.h"
#include "pipeline/constant_input.h"
#include "pipeline/detect.h"
#include "pipeline/embed.h"
#include "pipeline/image_input.h"
#include "pipeline/segment.h"
#include "pipeline/tag.h"
#include "pipeline/text_input.h"

namespace inferry::pipeline {
namespace {

constexpr auto kItemSteps = std::to_array<ItemStepKind>({
    {"image", ItemKind::picture, make_image_step},
    {"text", ItemKind::text, make_text_step},
});

constexpr auto kDerivedSteps = std::to_array<DerivedStepKind>({
    {"constant", make_constant_step},
    {"length", make_length_step},
    {"mask", make_mask_step},
});

constexpr auto kOutputSteps = std::to_array<OutputStepKind>({
    {"classify", make_classify_step},
    {"detect", make_detect_step},
    {"segment", make_segment_step},
    {"tag", make_tag_step},
    {"embed", make_embed_step},
});

}  // namespace

std::span<const ItemStepKind> item_step_kinds() { return kItemSteps; }
std::span<const DerivedStepKind> derived_step_kinds() { return kDerivedSteps; }
std::span<const OutputStepKind> output_step_kinds() { return kOutputSteps; }

}  // namespace inferry::pipeline
