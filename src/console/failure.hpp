#pragma once

#include <nlohmann/json.hpp>

#include "sealbus/error.hpp"

namespace sealbus::console {

/// An error as the page gets it. `denied` tells it that asking again is of no use.
inline nlohmann::json describe(const Error& error) {
  const auto& denial = error.denial();
  return {{"code", denial.code},
          {"reason", denial.reason},
          {"remedy", denial.remedy},
          {"denied", error.kind() == ErrorKind::denied}};
}

}  // namespace sealbus::console
