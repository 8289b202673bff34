#include "store/format.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::store {
namespace {

/// Format 1 has no such file.
unsigned format_in_file(const std::filesystem::path& directory) {
  const auto path = directory / "FORMAT";
  if (!std::filesystem::exists(path)) return 1;
  const auto text = read_file(path, limits::kib);
  const auto line = without_bom(text);
  return read_format(directory, line.substr(0, line.find_first_of("\r\n")));
}

}  // namespace

unsigned read_format(const std::filesystem::path& directory, std::string_view version) {
  for (unsigned known = 1; known <= current_format; ++known) {
    if (version == std::to_string(known)) return known;
  }
  throw Error(code::unsupported_version(
      fmt::format("{} has data format {}, and this program reads formats up to {}.",
                  printable(directory.string()), printable(version), current_format),
      "Upgrade Sealbus."));
}

void refuse_newer_format(const std::filesystem::path& directory) { format_in_file(directory); }

void write_format_file(const std::filesystem::path& directory) {
  if (format_in_file(directory) == current_format) return;
  const auto draft = directory / "FORMAT.new";
  std::filesystem::remove(draft);
  create_file(draft, fmt::format("{}\n", current_format), 0600);
  replace_file(draft, directory / "FORMAT");
}

}  // namespace sealbus::store
