#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// An operator's question that takes a search of the log, and so must not hold up the core.
struct ReportRequest {
  LinkId link;
  identity::KeyId key;
  Id id;
  std::string verb;
  std::string arguments;
};

}  // namespace sealbus::core
