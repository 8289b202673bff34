#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

// Reports that read the views as they are.
namespace sealbus::audit {

std::string list_agents(Archive& archive, const Request& request);
std::string show_agent(Archive& archive, const Request& request);
std::string list_keys(Archive& archive, const Request& request);
std::string list_dead_letters(Archive& archive, const Request& request);
std::string show_stores(Archive& archive, const Request& request);

}  // namespace sealbus::audit
