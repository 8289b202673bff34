#include "audit/report.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"

namespace sealbus::audit {

std::string report(Archive& /*archive*/, std::string_view verb, std::string_view /*arguments*/) {
  throw Error(
      code::invalid_input(fmt::format("The broker knows no verb {}.", verb), "See docs/protocol.md."));
}

}  // namespace sealbus::audit
