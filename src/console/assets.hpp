#pragma once

#include <map>
#include <string_view>

namespace sealbus::console {

/// The page's files by their paths, such as "/main.js". cmake/embed.cmake writes the definition.
const std::map<std::string_view, std::string_view>& assets();

}  // namespace sealbus::console
