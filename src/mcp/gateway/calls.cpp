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
  const auto earlier = join(tool, arguments);
  try {
    if (!earlier) return to_result(client.call(tool, as_sent, options));
    const auto result = client.collect(earlier->id(), options);
    forget(earlier->id());
    return to_result(result);
  } catch (const Error& error) {
    const auto& latest = earlier ? *earlier : error;
    const bool is_shared = earlier && leave(earlier->id());
    const bool is_cancelled = code::cancelled == error.code();
    const bool goes_on =
        is_cancelled || code::timed_out == error.code() || code::awaiting_approval == error.code();
    // Trouble with the connection says nothing about the command.
    if ((goes_on ? latest : error).id() == Id::none) return to_result(error);
    if (goes_on && !(is_cancelled && !is_shared && withdraw(latest.id())))
      return pending(tool, arguments, latest);
    forget(latest.id());
    return to_result(error);
  }
}

Digest Calls::key_of(std::string_view tool, const json& arguments) {
  return wire::fingerprint(fmt::format("{} {}", tool, arguments.is_null() ? "{}" : dump(arguments)));
}

std::optional<Error> Calls::join(std::string_view tool, const json& arguments) {
  const std::lock_guard lock(mutex_);
  std::erase_if(unfinished_, [](const auto& entry) {
    return entry.second.waiters == 0 && Clock::now() - entry.second.since > retry_time;
  });
  if (unfinished_.empty()) return std::nullopt;
  const auto key = key_of(tool, arguments);
  // Equal calls that were made side by side are several commands, and each retry should get one of its own.
  Unfinished* chosen = nullptr;
  for (auto& [id, command] : unfinished_) {
    if (command.key == key && (chosen == nullptr || command.waiters < chosen->waiters)) chosen = &command;
  }
  if (chosen == nullptr) return std::nullopt;
  ++chosen->waiters;
  return chosen->error;
}

bool Calls::leave(Id command) {
  const std::lock_guard lock(mutex_);
  const auto found = unfinished_.find(command);
  if (found == unfinished_.end() || found->second.waiters == 0) return false;
  return --found->second.waiters > 0;
}

void Calls::forget(Id command) {
  const std::lock_guard lock(mutex_);
  unfinished_.erase(command);
}

json Calls::pending(std::string_view tool, const json& arguments, const Error& error) {
  {
    const std::lock_guard lock(mutex_);
    unfinished_.try_emplace(error.id(), Unfinished{key_of(tool, arguments), error}).first->second.since =
        Clock::now();
    if (unfinished_.size() > limits::mcp_unfinished_calls) {
      unfinished_.erase(
          std::ranges::min_element(unfinished_, {}, [](const auto& entry) { return entry.second.since; }));
    }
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
