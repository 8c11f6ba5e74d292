#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace inferry::cli {

// The command line of tensorflow_model_server. It has TensorFlow's grammar, which is not CLI11's: a value follows an
// equals sign, the last occurrence wins, and an unknown flag is only worth a notice.
class TfFlags {
 public:
  // Throws at a value of the wrong kind.
  explicit TfFlags(std::span<char* const> arguments);

  static std::string usage();

  bool given(std::string_view name) const { return given_.contains(name); }
  std::string_view text(std::string_view name) const;
  bool on(std::string_view name) const;
  double number(std::string_view name) const;
  // Throws outside these bounds.
  int64_t integer(std::string_view name, int64_t least = INT32_MIN, int64_t most = INT32_MAX) const;

 private:
  std::map<std::string_view, std::string_view> given_;
};

}  // namespace inferry::cli
