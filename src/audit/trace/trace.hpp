#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

namespace sealbus::audit {

/// The verb `trace`. docs/trace.md describes its arguments and its answer.
std::string trace(Archive& archive, const Request& request);

}  // namespace sealbus::audit
