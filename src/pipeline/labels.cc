#include "pipeline/labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/text_lines.h"
#include "pipeline/label_map.h"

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

int64_t class_number(const Setting& entry) {
  const std::string& key = entry.key();
  if (const auto number = to_number<int64_t>(key)) return *number;
  throw entry.blame(invalid("'{}' is not the number of a class", key).with_remedy("Write each label as `1: cat`."));
}

}  // namespace

Labels::Labels(const Setting& step, int64_t first) : first_(first) {
  const Setting* const setting = step.find("labels");
  if (setting == nullptr) return;
  if (setting->is_mapping()) {
    for (const Setting& entry : setting->entries()) numbered_[class_number(entry)] = entry.text();
  } else if (setting->is_list()) {
    listed_ = true;
    for (const Setting& item : setting->items()) lines_.push_back(item.text());
  } else {
    setting->blaming([&] { read_file_of(*setting); });
  }
  filled_lines_ = lines_;
  std::erase(filled_lines_, "");
}

void Labels::read_file_of(const Setting& setting) {
  const std::filesystem::path file = path_inside(setting.file().parent_path(), setting.text());
  std::vector<std::string> lines = read_lines(file);
  if (file.extension() == ".pbtxt") {
    numbered_ = parse_label_map(fmt::format("{}", fmt::join(lines, "\n")));
    return;
  }
  listed_ = from_file_ = true;
  lines_ = std::move(lines);
}

std::optional<int64_t> Labels::count() const {
  return listed_ ? std::optional(first_ + std::ssize(filled_lines_)) : std::nullopt;
}

const std::vector<std::string>& Labels::lines_for(std::optional<int64_t> classes) const {
  if (classes == first_ + std::ssize(lines_)) return lines_;
  return classes || from_file_ ? filled_lines_ : lines_;
}

void Labels::check(int64_t classes) const {
  if (!listed_ || first_ + std::ssize(lines_for(classes)) == classes) return;
  throw invalid("there are {} labels for {} classes", filled_lines_.size(), classes - first_)
      .with_remedy("Give one label for each class, with the background if the model has one.");
}

std::string Labels::name(int64_t index, std::optional<int64_t> classes) const {
  if (!listed_) {
    const auto found = numbered_.find(index);
    return found == numbered_.end() ? std::to_string(index) : found->second;
  }
  const std::vector<std::string>& lines = lines_for(classes);
  if (index >= first_ && index - first_ < std::ssize(lines)) return lines[index - first_];
  throw invalid("the model gave class {}, but the labels are for {} to {}", index, first_,
                first_ + std::ssize(lines) - 1)
      .with_remedy("Give one label for each class, with the background if the model has one.");
}

}  // namespace inferry::pipeline
