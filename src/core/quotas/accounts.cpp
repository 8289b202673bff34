#include "core/quotas/accounts.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/codes.hpp"

namespace sealbus::core {

Account& Accounts::of(std::string_view agent) {
  if (const auto known = accounts_.find(agent); known != accounts_.end()) return known->second;
  return accounts_[std::string(agent)] = {.agent = std::string(agent)};
}

void Accounts::activate(Account& account) {
  if (!std::exchange(account.is_active, true)) active_.push_back(&account);
}

void Accounts::note_sent(Account& account, std::size_t bytes) {
  activate(account);
  account.round_bytes += bytes;
  account.unread += bytes;
  if (account.unread >= account.limits.backlog) account.is_congested = true;
}

bool Accounts::take_turn(Account& account) {
  activate(account);
  return ++account.round_lines <= limits::turn_queues && account.round_bytes < limits::turn_output_bytes;
}

void Accounts::hold(Account& account, Holding& held, Holding now) {
  const bool was_full = account.room() == 0;
  account.holding.messages += now.messages - held.messages;
  account.holding.runs += now.runs - held.runs;
  held = now;
  // With one feed there is nobody else to wake.
  if (was_full && account.room() > 0 && account.feeds > 1) has_relief_ = true;
}

bool Accounts::begin_round() {
  std::erase_if(active_, [this](Account* account) {
    account->round_bytes = account->round_lines = 0;
    account->unread = unread_by ? unread_by(account->agent) : 0;
    if (account->is_congested && account->unread <= account->limits.backlog / 2) {
      account->is_congested = false;
      has_relief_ = true;
    }
    account->is_active = account->unread > 0;
    return !account->is_active;
  });
  return std::exchange(has_relief_, false);
}

Denial over_quota(std::string_view agent, std::size_t limit, std::string_view what, std::string_view key,
                  std::string_view advice) {
  return code::quota_reached(
      fmt::format("{} is at its limit of {} {}.", agent, limit, what),
      fmt::format("{}, or raise `{}` under [limits] or the role's `limits`.", advice, key),
      fmt::format("limits.{}", key));
}

}  // namespace sealbus::core
