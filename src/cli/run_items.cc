#include "cli/run_items.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "base/errors.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text_lines.h"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPicturesPerCore = 8;
constexpr size_t kTextsPerCore = 256;
constexpr size_t kBatchBytes = size_t{64} << 20;

// Links to folders are not followed, since they could lead in a circle.
void list_folder(const fs::path& folder, std::vector<Item>& files) {
  std::error_code problem;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end; entry.increment(problem)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
  }
  if (problem) {
    files.push_back({.failure = invalid("cannot list the folder ({})", problem.message()), .file = folder.string()});
  }
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(problem) && !entry.is_symlink(problem)) {
      list_folder(entry.path(), files);
    } else {
      files.push_back({.file = entry.path().string(), .from_folder = true});
    }
  }
}

std::vector<Item> list_files(const std::vector<std::string>& paths) {
  std::vector<Item> files;
  for (const std::string& path : paths) {
    const size_t before = files.size();
    std::error_code ignored;
    path != "-" && fs::is_directory(path, ignored) ? list_folder(path, files) : files.push_back({.file = path});
    if (files.size() == before) files.push_back({.failure = not_found("the folder has no files"), .file = path});
  }
  return files;
}

std::string read_content(const std::string& file, ItemKind kind) {
  std::string content = file == "-" ? (std::ostringstream() << std::cin.rdbuf()).str() : read_file(file);
  if (kind == ItemKind::text && content.find('\0') != std::string::npos) {
    throw invalid("this is not UTF-8 text").about(file).with_remedy("Save the file as UTF-8.");
  }
  return content;
}

}  // namespace

void for_each_batch(const ItemArguments& arguments, ItemKind kind, FunctionRef<void(const std::vector<Item>&)> take) {
  if (kind != ItemKind::text && !arguments.texts.empty()) {
    throw invalid("the pipeline takes pictures, not --text").with_remedy("Name their files.");
  }
  std::vector<Item> files = list_files(arguments.paths);
  const size_t length = (kind == ItemKind::text ? kTextsPerCore : kPicturesPerCore) * usable_cores();
  std::vector<Item> batch;
  size_t bytes = 0;
  double done = 0;
  const auto add = [&](Item item, double share) {
    item.progress = (done + share) / static_cast<double>(arguments.texts.size() + files.size());
    bytes += batch.emplace_back(std::move(item)).bytes.size();
    if (batch.size() < length && bytes < kBatchBytes) return;
    take(batch);
    batch.clear();
    bytes = 0;
  };

  for (const std::string& text : arguments.texts) {
    add({.bytes = text}, 1);
    ++done;
  }
  for (Item& file : files) {
    std::string content;
    try {
      if (!file.failure) content = read_content(file.file, kind);
    } catch (const Error& error) {
      file.failure = error;
    }
    if (kind == ItemKind::picture || file.failure) {
      file.bytes = std::move(content);
      add(std::move(file), 1);
    } else {
      const std::vector<std::string_view> lines = split_lines(content);
      for (size_t at = 0; at < lines.size(); ++at) {
        // Spaces at the start stay, since a tag's place counts them.
        const std::string_view text = lines[at].substr(0, lines[at].find_last_not_of(" \t") + 1);
        if (text.empty()) continue;
        add({.bytes = std::string(text), .file = file.file, .line = at + 1, .from_folder = file.from_folder},
            static_cast<double>(at + 1) / static_cast<double>(lines.size()));
      }
    }
    ++done;
  }
  if (!batch.empty()) take(batch);
}

}  // namespace inferry::cli
