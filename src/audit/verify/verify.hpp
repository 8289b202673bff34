#pragma once

#include <filesystem>
#include <functional>

#include "audit/verify/findings.hpp"

namespace sealbus::audit {

using Progress = std::function<void(std::size_t entries_done, std::size_t entries)>;

/// Checks a database's whole log with public keys alone, on all cores, and writes nothing there. A broker may
/// be serving it. Each of the `saved` checkpoints must be part of its history.
Findings verify_log(const std::filesystem::path& database, const identity::BusCard& card,
                    std::vector<state::Checkpoint> saved = {}, const Progress& progress = {});

/// Reads what `sealbus audit checkpoint` prints, one or more a file. Throws `invalid_input`.
std::vector<state::Checkpoint> read_checkpoints(std::string_view text, const identity::BusId& bus);

}  // namespace sealbus::audit
