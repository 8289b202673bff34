#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

namespace sealbus::audit {

/// The verb `policy.replay`: the recorded verdicts that a candidate policy would change.
std::string replay_policy(Archive& archive, const Request& request);

}  // namespace sealbus::audit
