#include "serving/archive/download.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "serving/archive/zip.h"
#include "serving/python/process.h"

namespace inferry::serving {

bool is_url(std::string_view location) { return RE2::PartialMatch(std::string(location), "(?i)^https?://"); }

bool is_allowed_url(std::string_view url, const std::vector<std::string>& allowed) {
  return std::ranges::any_of(allowed, [&](const std::string& entry) {
    const std::string folder = entry.ends_with('/') ? entry : entry + '/';
    if (url == entry) return true;
    if (!is_url(folder) || !url.starts_with(folder)) return false;
    // However the far end decodes the path, it must not be able to climb out.
    const std::string_view rest = url.substr(folder.size());
    return !RE2::PartialMatch(std::string(rest.substr(0, rest.find('?'))),
                              R"((?i)^/|\.\.|\\|%(2e|2f|5c|25)|[\x00-\x20])");
  });
}

Archive download_archive(const std::string& url, bool follow_redirects) {
  if (url.find('\0') != std::string::npos) throw invalid("the URL holds a zero byte");
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "download";
  Pipe output;
  Process curl({"curl",
                "--disable",
                "--silent",
                "--show-error",
                "--fail",
                "--globoff",
                "--proto",
                "=http,https",
                "--location",
                "--max-redirs",
                follow_redirects ? "10" : "0",
                "--connect-timeout",
                "30",
                "--speed-time",
                "60",
                "--speed-limit",
                "1024",
                "--max-filesize",
                std::to_string(kMostArchiveBytes),
                "--output",
                file,
                "--url",
                url},
               current_environment(), Descriptor(std::move(output.writer)).get());
  std::string complaint;
  std::array<char, 1024> block{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(output.reader.get(), block.data(), block.size()))) > 0;) {
    complaint.append(block.data(), static_cast<size_t>(count));
  }
  if (!curl.end(std::chrono::seconds(10)).empty()) {
    throw Error(Status::unavailable, fmt::format("cannot download it ({})", complaint.substr(0, complaint.find('\n'))));
  }
  return Archive(file);
}

}  // namespace inferry::serving
