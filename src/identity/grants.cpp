#include "identity/grants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::identity {

Grants parse_grants(const std::vector<std::string>& names) {
  const auto remedy = fmt::format("Choose from {}.", fmt::join(grant_names, ", "));
  if (names.empty()) throw Error(code::invalid_input("An operator needs at least one grant.", remedy));
  Grants grants = 0;
  for (const auto& name : names) {
    const auto* known = std::ranges::find(grant_names, name);
    if (known == grant_names.end())
      throw Error(code::invalid_input(fmt::format("There is no grant \"{}\".", printable(name)), remedy));
    grants |= 1U << (known - grant_names.begin());
  }
  return grants;
}

std::vector<std::string> names_of(Grants grants) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < grant_names.size(); ++bit) {
    if (((grants >> bit) & 1U) != 0) names.emplace_back(grant_names[bit]);
  }
  return names;
}

}  // namespace sealbus::identity
