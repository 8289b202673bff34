#include "mcp/gateway/calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "mcp/protocol/results.hpp"
#include "wire/digest.hpp"

namespace sealbus::mcp {
namespace {

/// After this long the same words are a new call, and yesterday's result would be a wrong answer.
constexpr auto retry_time = std::chrono::hours(1);

}  // namespace

json Calls::call(std::string_view tool, const json& arguments, std::string_view as_sent,
                 const std::stop_token& stop) {
  auto& client = conversation_.client();
  const auto options = conversation_.sending(stop);
  const auto earlier = take_unfinished(tool, arguments);
  try {
    return to_result(earlier ? client.collect(earlier->id(), options) : client.call(tool, as_sent, options));
  } catch (const Error& error) {
    const auto& latest = earlier ? *earlier : error;
    const bool is_cancelled = code::cancelled == error.code();
    const bool goes_on =
        is_cancelled || code::timed_out == error.code() || code::awaiting_approval == error.code();
    if (!goes_on || latest.id() == Id::none || (is_cancelled && withdraw(latest.id())))
      return to_result(error);
    return pending(tool, arguments, latest);
  }
}

Digest Calls::key_of(std::string_view tool, const json& arguments) {
  return wire::fingerprint(fmt::format("{} {}", tool, dump(arguments)));
}

std::optional<Error> Calls::take_unfinished(std::string_view tool, const json& arguments) {
  const std::lock_guard lock(mutex_);
  std::erase_if(unfinished_,
                [](const auto& entry) { return Clock::now() - entry.second.since > retry_time; });
  const auto found = unfinished_.empty() ? unfinished_.end() : unfinished_.find(key_of(tool, arguments));
  if (found == unfinished_.end()) return std::nullopt;
  return std::move(unfinished_.extract(found).mapped().error);
}

json Calls::pending(std::string_view tool, const json& arguments, const Error& error) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(unfinished_, [&](const auto& entry) { return entry.second.error.id() == error.id(); });
    if (unfinished_.size() >= limits::mcp_unfinished_calls) {
      unfinished_.erase(
          std::ranges::min_element(unfinished_, {}, [](const auto& entry) { return entry.second.since; }));
    }
    unfinished_.emplace(key_of(tool, arguments), Unfinished{error, Clock::now()});
  }
  const auto id = to_string(error.id());
  const bool is_held = code::awaiting_approval == error.code();
  const auto state = is_held ? fmt::format("{} An approver can run `sealbus approvals approve {}`.",
                                           error.denial().reason, id)
                             : fmt::format("Command {} has not finished.", id);
  auto result = text_result(fmt::format(
      "Pending: {}\nRepeat this call with the same arguments to wait for its result. It will not run twice.",
      state));
  result["isError"] = true;
  result["_meta"] = {{"sealbus/code", (is_held ? code::awaiting_approval : code::timed_out).name},
                     {"sealbus/id", id}};
  return result;
}

bool Calls::withdraw(Id command) {
  try {
    conversation_.client().withdraw(command);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sealbus::mcp
