#pragma once

#include <string_view>
#include <vector>

namespace inferry {

// The lines of a text file's content, without a byte order mark or their ends, which may be LF, CRLF or CR.
// The last line needs no end.
std::vector<std::string_view> split_lines(std::string_view content);

// The same, but throws at a line that is not UTF-8.
std::vector<std::string_view> split_utf8_lines(std::string_view content);

std::string_view without_byte_order_mark(std::string_view text);

// Without the spaces and tabs at either end.
std::string_view trimmed(std::string_view line);

}  // namespace inferry
