#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

// The verbs `audit.list` and `audit.summary`. docs/audit.md describes their answers.
namespace sealbus::audit {

std::string list_trail(Archive& archive, const Request& request);
std::string summarise_trail(Archive& archive, const Request& request);

}  // namespace sealbus::audit
