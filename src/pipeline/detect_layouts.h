#pragma once

#include <array>
#include <optional>
#include <vector>

#include "pipeline/labels.h"
#include "pipeline/step.h"

// How each family of detectors lays out what it found.
namespace inferry::pipeline {

struct Candidate {
  std::array<float, 4> box;  // As the model gives it.
  float score = 0;
  int64_t index = 0;
};

struct Candidates {
  std::vector<Candidate> found;    // Those that score above the threshold.
  std::optional<int64_t> classes;  // How many the model has, if its outputs show that.
  bool centred = false;            // A box is its centre and size, unless `box` says otherwise.
  bool suppressed = true;          // The model has removed overlapping boxes itself.
};

using CandidateReader = std::function<Candidates(const TensorMap& outputs)>;

struct DetectorOutput {
  const Setting& setting;
  const Port& port;
  const Labels& labels;
  float threshold;
};

struct DetectLayout {
  std::string_view name;
  CandidateReader (*make)(const DetectorOutput&, Scope&);
  bool scores_apart = false;  // The scores are in another output.
  // The defaults.
  bool in_pixels = false;
  bool rows_first = false;
  int64_t first_class = 0;
};

const DetectLayout& find_detect_layout(const Setting& name);

}  // namespace inferry::pipeline
