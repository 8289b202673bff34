#include <doctest/doctest.h>
#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

using namespace sealbus;

TEST_CASE("the manual lists every error code under its exit status") {
  const auto page = read_file(SEALBUS_SOURCE_DIR "/docs/errors.md", limits::mib);
  for (const Code& known : code::all) {
    const std::string name(known.name);
    const auto row = page.find(fmt::format("| `{}` |", name));
    REQUIRE_MESSAGE(row != std::string::npos, name);
    const auto heading_end = page.find('\n', page.rfind("\n## ", row) + 1);
    CHECK_MESSAGE(page[heading_end - 1] - '0' == static_cast<int>(known.kind), name);
  }
}
