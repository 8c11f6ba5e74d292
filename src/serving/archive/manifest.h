#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

// The JSON files in which an archive describes itself.
namespace inferry::serving {

// MXNet Model Server 0.x, with .model archives and service classes, or 1.x, with .mar archives and handlers.
enum class Generation { zero, one };

inline constexpr const char* kManifestFile = "MANIFEST.json";
inline constexpr const char* kManifestFolder = "MAR-INF";  // Where 1.x keeps it.
inline constexpr const char* kSignatureFile = "signature.json";

// What the file leaves out is empty.
struct Manifest {
  Generation generation = Generation::one;
  std::string name;
  std::string handler;
  std::string version;
  std::string engine;
  std::string runtime = "python";
  // The names of files. Only 0.x gives them.
  std::string symbol;
  std::string parameters;
  std::string signature = kSignatureFile;
};

Manifest read_manifest(const std::filesystem::path& file, Generation generation);
std::string to_json(const Manifest& manifest);

// One of the inputs that a signature.json lists.
struct DeclaredInput {
  std::string name;
  std::vector<int64_t> shape;  // The first size is the batch's. Any other that is 0 is open.
  bool is_picture = false;     // Otherwise a list, in JSON or as Python prints it.
};

std::vector<DeclaredInput> read_declared_inputs(const std::filesystem::path& file);

}  // namespace inferry::serving
