#pragma once

#include <log_generated.h>
#include <protocol_generated.h>

#include <string>

// One line each, for the history of a run.
namespace sealbus::simulation {

std::string describe(const fb::Request& request);
std::string describe(const fb::Response& response);
std::string describe(const fb::Entry& entry);

}  // namespace sealbus::simulation
