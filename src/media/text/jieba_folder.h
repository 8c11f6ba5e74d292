#pragma once

#include <filesystem>

namespace inferry::media {

// The folder that holds jieba's dict.txt and finalseg/. Throws if there is none. docs/text.md lists where it looks.
std::filesystem::path find_jieba_folder();

}  // namespace inferry::media
