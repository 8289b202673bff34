#include "console/inbox.hpp"

#include <fmt/format.h>

#include <map>
#include <vector>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "identity/keys.hpp"

namespace sealbus::console {
namespace {

constexpr std::size_t listed_holds = 100;
/// Arguments are never cut, so past this only small commands are listed.
constexpr std::size_t listed_bytes = 4 * limits::mib;

Subscription hear_of_holds(Client& approver) {
  if (approver.name() == operator_name) {
    throw Error(code::not_approver("The operator's key cannot approve commands.",
                                   "Give --approver an agent whose role has `approves`."));
  }
  return approver.subscribe(holds_pattern);
}

std::size_t bytes_of(const Hold& hold) {
  std::size_t bytes = hold.command.arguments.size();
  for (const auto& attachment : hold.command.attachments) bytes += attachment.payload.size();
  return bytes;
}

/// Every caller's oldest, then every caller's second, and so on, so that one cannot crowd the others out.
std::multimap<std::size_t, const Hold*> in_turns(const std::vector<Hold>& holds) {
  std::map<std::string, std::size_t> turns;
  std::multimap<std::size_t, const Hold*> ordered;
  for (const auto& hold : holds) ordered.emplace(turns[hold.command.sender]++, &hold);
  return ordered;
}

}  // namespace

Inbox::Inbox(Client approver, Describe describe)
    : approver_(std::move(approver)),
      describe_(std::move(describe)),
      subscription_(hear_of_holds(approver_)) {}

std::uint64_t Inbox::notices() {
  const std::scoped_lock lock(mutex_);
  try {
    while (subscription_.next(Duration::zero())) ++notices_;
  } catch (const Error&) {
    // The page also lists them once a minute, and then learns what is wrong with the key.
  }
  return notices_;
}

nlohmann::json Inbox::list() {
  const auto holds = approver_.holds();
  auto listed = nlohmann::json::array();
  std::size_t bytes = 0;
  for (const auto& [turn, hold] : in_turns(holds)) {
    if (listed.size() == listed_holds) break;
    if (bytes > listed_bytes && bytes_of(*hold) > listed_bytes / listed_holds) continue;
    bytes += bytes_of(*hold);
    listed.emplace_back(describe_(*hold))["digest"] = identity::to_hex(hold->command.digest);
  }
  return {{"holds", std::move(listed)}, {"count", holds.size()}};
}

void Inbox::decide(Id id, std::string_view digest, bool approves) {
  const Ref command = approver_.lookup(id);
  if (identity::to_hex(command.digest) != digest) {
    throw Error(code::not_held(fmt::format("Command {} is not the one that was shown.", to_string(id)),
                               "Nothing was signed. Read it again in the inbox."));
  }
  approves ? approver_.approve(command) : approver_.reject(command);
}

}  // namespace sealbus::console
