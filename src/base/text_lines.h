#pragma once

#include <string_view>
#include <vector>

namespace inferry {

// The lines of a text file's content, without a byte order mark or their ends, which may be LF, CRLF or CR.
// The last line needs no end.
std::vector<std::string_view> split_lines(std::string_view content);

// Without the spaces and tabs at either end.
std::string_view trimmed(std::string_view line);

}  // namespace inferry
