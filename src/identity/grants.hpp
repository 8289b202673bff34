#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sealbus::identity {

/// What a named operator may do: bit n stands for grant_names[n].
using Grants = std::uint32_t;

inline constexpr std::array<std::string_view, 5> grant_names{"trace", "recall", "quarantine", "keys",
                                                             "policy"};

namespace grant {
inline constexpr Grants trace = 1, recall = 2, quarantine = 4, keys = 8, policy = 16;
inline constexpr Grants any = trace | recall | quarantine | keys | policy;
}  // namespace grant

/// Throws `invalid_input` for an unknown name, or none.
Grants parse_grants(const std::vector<std::string>& names);
std::vector<std::string> names_of(Grants grants);

}  // namespace sealbus::identity
