#include "pipeline/labels.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"

namespace inferry::pipeline {
namespace {

// Without the blank lines at the end.
std::vector<std::string> read_lines(const std::filesystem::path& file) try {
  const std::string content = read_file(file);
  std::vector<std::string> lines;
  for (const std::string_view line : split_utf8_lines(content)) lines.emplace_back(trimmed(line));
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
} catch (const Error& error) {
  throw error.about(file.string());
}

}  // namespace

Labels::Labels(const Setting& setting) {
  if (setting.is_list()) {
    for (const Setting& item : setting.items()) lines_.push_back(item.text());
  } else {
    lines_ = setting.blaming([&] { return read_lines(path_inside(setting.file().parent_path(), setting.text())); });
  }
  filled_lines_ = lines_;
  std::erase(filled_lines_, "");
}

const std::vector<std::string>& Labels::for_classes(int64_t classes) const {
  if (std::ssize(lines_) == classes) return lines_;
  if (std::ssize(filled_lines_) == classes) return filled_lines_;
  throw invalid("there are {} labels for {} classes", filled_lines_.size(), classes)
      .with_remedy("Give one label for each class, with the background if the model has one.");
}

}  // namespace inferry::pipeline
