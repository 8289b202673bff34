#pragma once

#include <views_generated.h>

#include <nlohmann/json_fwd.hpp>

#include "sealbus/message.hpp"

namespace sealbus::core {

/// An alert as operators and subscribers see it, with what happened and what to do next.
nlohmann::json describe_alert(Id id, const fb::AlertT& alert);

}  // namespace sealbus::core
