#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inferry::openvino {

// The words, numbers and lists in an IR's attributes. Space around each is ignored.

std::string_view trimmed(std::string_view text);
// OpenVINO takes the names of ops, types and modes in any letter case.
bool same_word(std::string_view a, std::string_view b);

// What lies between commas. Blank text has no items.
std::vector<std::string_view> items_of(std::string_view text);
// Tensor names, in which "\," is a comma.
std::vector<std::string> names_in(std::string_view text);

std::optional<double> parse_real(std::string_view text);
// Model Optimizer writes some as "400.0".
std::optional<int64_t> parse_integer(std::string_view text);

// The sizes that one axis may have.
struct Extent {
  int64_t least = 0;
  int64_t most = INT64_MAX;

  // The size, or -1 if it is open.
  int64_t size() const { return least == most ? least : -1; }
};

// Reads "1,?,-1,2..8,..8". Gives nothing for "...", which leaves the rank open. Throws if it is no shape.
std::optional<std::vector<Extent>> parse_shape(std::string_view text);

}  // namespace inferry::openvino
