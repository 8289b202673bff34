#pragma once

#include <functional>
#include <stop_token>

#include "cli/invocation.hpp"
#include "cli/stop_signal.hpp"

namespace sealbus::cli {

/// Works until the token is stopped.
using Job = std::function<void(const std::stop_token&)>;

/// The value of --jobs.
std::uint64_t job_count(const Invocation& given);

/// Logs `ready` once the broker is known to permit the job, and runs `count` of it on threads until the
/// signal. One that throws stops them all.
void run_jobs(const Job& job, std::uint64_t count, StopSignal& stop, std::string_view ready);

}  // namespace sealbus::cli
