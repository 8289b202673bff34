#pragma once

#include "audit/report.hpp"
#include "audit/request.hpp"

// docs/recall.md describes the answers.
namespace sealbus::audit {

std::string list_recalls(Archive& archive, const Request& request);
/// The blast radius of a recall that has been made, and of one that might be.
std::string show_recall(Archive& archive, const Request& request);
std::string preview_recall(Archive& archive, const Request& request);

}  // namespace sealbus::audit
