#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

namespace sealbus::audit {

/// The verb `policy.suggest`: the running policy, with its observing roles held to what they were seen to do.
std::string suggest_policy(Archive& archive, const Request& request);

}  // namespace sealbus::audit
