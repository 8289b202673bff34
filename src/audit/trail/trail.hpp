#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

// The verbs `audit.list` and `audit.summary`. docs/audit.md describes their answers.
namespace sealbus::audit::trail {

std::string list(Archive& archive, const Request& request);
std::string summarise(Archive& archive, const Request& request);

}  // namespace sealbus::audit::trail
