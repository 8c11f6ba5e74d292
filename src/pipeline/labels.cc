#include "pipeline/labels.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"
#include "base/json_writer.h"

namespace inferry::pipeline {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view trimmed(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

// Without the blank lines at the end.
std::vector<std::string> read_lines(const std::filesystem::path& file) {
  const std::string content = read_file(file);
  std::string_view rest = content;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      throw invalid("line {} is not UTF-8 text", lines.size() + 1)
          .about(file.string())
          .with_remedy("Save the file as UTF-8.");
    }
    lines.emplace_back(trimmed(line));
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace

Labels::Labels(const Setting& setting) {
  if (setting.is_list()) {
    for (const Setting& item : setting.items()) lines_.push_back(item.text());
  } else {
    try {
      lines_ = read_lines(path_inside(setting.file().parent_path(), setting.text()));
    } catch (const Error& error) {
      throw setting.blame(error);
    }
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
