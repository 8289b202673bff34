#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

namespace sealbus::audit {

std::string list_tokens(Archive& archive, const Request& request);
std::string list_operators(Archive& archive, const Request& request);
/// A page of the certificates that the operator's next key would have to sign again.
std::string list_certificates(Archive& archive, const Request& request);

/// A certificate with its issuers, as reports and bundles hold it.
nlohmann::json certificate_json(const identity::Certificate& certificate);
nlohmann::json certificate_json(state::State& state, const fb::KeyT& key);
/// Throws nlohmann's exception for anything else.
identity::Certificate certificate_in(const nlohmann::json& object);

}  // namespace sealbus::audit
