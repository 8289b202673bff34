#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

namespace sealbus::audit {

/// The alerts that pass the request's filters, the most urgent first.
std::string list_alerts(Archive& archive, const Request& request);

/// An agent's trust score, and the changes that led to it.
nlohmann::json explain_trust(Archive& archive, std::string_view agent);

}  // namespace sealbus::audit
