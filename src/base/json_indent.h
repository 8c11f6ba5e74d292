#pragma once

#include <string>
#include <string_view>

namespace inferry {

// Lays out what a JsonWriter wrote with a line for each value, indented by two spaces, as Python and Gson do.
std::string indent_json(std::string_view compact);

}  // namespace inferry
