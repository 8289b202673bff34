#include "cli/csv.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sealbus::cli {
namespace {

bool starts_formula(std::string_view text) {
  constexpr std::string_view signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

void append_cell(std::string& line, std::string_view text) {
  line += '"';
  for (bool may_start_cell = true; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (may_start_cell && starts_formula(text)) line += '\'';
    line.append(c == '"' ? 2 : 1, c);
    // Where the list separator is ';', a spreadsheet splits there in spite of the quotes.
    may_start_cell = c == ';' || (may_start_cell && (c == ' ' || c == '"'));
  }
  line += '"';
}

}  // namespace

std::string csv_record(const Row& cells) {
  std::string line;
  for (const auto& cell : cells) {
    if (&cell != cells.data()) line += ',';
    if (!cell.empty()) append_cell(line, printable(cell));
  }
  return line + "\r\n";
}

}  // namespace sealbus::cli
