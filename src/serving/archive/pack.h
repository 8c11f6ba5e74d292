#pragma once

#include <filesystem>
#include <string>

namespace inferry::serving {

struct PackOptions {
  std::filesystem::path folder;
  std::filesystem::path archive;  // Its extension, .model or .mar, decides the generation.
  std::string name;               // By default, the archive's.
  // FILE, or FILE:FUNCTION for a .mar. A file outside the folder is copied in.
  std::string handler;
  bool overwrite = false;
};

// Writes the folder's files, but for hidden ones and other archives, with a new manifest. No Python is run.
void pack(const PackOptions& options);

}  // namespace inferry::serving
