#pragma once

#include "sealbus/message.hpp"

namespace sealbus {

constexpr std::uint64_t raw(Id id) { return static_cast<std::uint64_t>(id); }
/// The id of a leaf in the tree that begins at `first`.
constexpr Id operator+(Id first, std::size_t leaf) { return Id{raw(first) + leaf}; }

}  // namespace sealbus
