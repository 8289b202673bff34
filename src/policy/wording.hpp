#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Phrases that denials and findings share.
namespace sealbus::policy {

using Names = std::vector<std::string>;

template <typename Range, typename Naming>
Names names_of(const Range& range, Naming naming) {
  Names names;
  for (const auto& element : range) names.emplace_back(std::invoke(naming, element));
  return names;
}

template <typename Map>
Names keys_of(const Map& map) {
  return names_of(map, &Map::value_type::first);
}

/// "a, b, c", printable, and cut short if there are very many.
std::string listing(const Names& names);

/// The known name that `typed` is probably a slip for, or an empty string.
std::string nearest(std::string_view typed, const Names& known);

/// "Did you mean ...?", or else what there is to choose from. It never quotes `typed`.
std::string suggest(std::string_view typed, Names known);

}  // namespace sealbus::policy
