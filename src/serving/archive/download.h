#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "serving/archive/archive.h"

namespace inferry::serving {

bool is_url(std::string_view location);

// Whether `url` is one of `allowed`, or lies below one as a file does in a folder.
bool is_allowed_url(std::string_view url, const std::vector<std::string>& allowed);

// Fetches with the curl program, which spares every other use of inferry the loading of its libraries.
Archive download_archive(const std::string& url, bool follow_redirects);

}  // namespace inferry::serving
