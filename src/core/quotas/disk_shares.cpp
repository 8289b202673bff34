#include "core/quotas/disk_shares.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/names.hpp"
#include "state/keys.hpp"

namespace sealbus::core {
namespace {

/// A smaller change is not worth a write of its own.
constexpr std::uint64_t unsaved_share = 64 * limits::kib;

}  // namespace

DiskShares::DiskShares(state::Storage& storage) : storage_(storage) {
  const auto prefix = state::key_of(state::View::disk_shares);
  storage_.scan(state::Family::views, prefix, state::end_of(prefix),
                [&](std::string_view key, std::string_view row) {
                  const auto bytes = raw(state::last_id(row));
                  const auto agent = state::name_at(key, prefix.size());
                  if (agent.empty()) {
                    level_ = saved_level_ = bytes;
                  } else {
                    shares_[std::string(agent)] = {bytes, bytes};
                  }
                  return true;
                });
}

void DiskShares::add(std::string_view agent, std::uint64_t bytes) {
  auto share = shares_.find(agent);
  if (share == shares_.end()) share = shares_.try_emplace(std::string(agent)).first;
  share->second.bytes += bytes;
  free_ -= std::min(free_, bytes);
}

void DiskShares::save(std::string_view name, Share& share) {
  const auto change = std::max(share.bytes, share.saved) - std::min(share.bytes, share.saved);
  if (change == 0 || (change < unsaved_share && share.bytes != 0)) return;
  share.saved = share.bytes;
  const auto key = state::key_of(state::View::disk_shares, name);
  share.bytes == 0 ? storage_.erase(state::Family::views, key)
                   : storage_.put(state::Family::views, key, state::key_of(share.bytes));
}

void DiskShares::set_free(std::uint64_t free, std::uint64_t reserve) {
  free_ = free;
  level_ = free < reserve ? std::max({level_, free, std::uint64_t{1}}) : 0;
  std::uint64_t total = 0;
  for (const auto& [agent, share] : shares_) total += share.bytes;
  // Space that has come back, through retention or an operator, is taken off every share alike.
  const std::uint64_t used = level_ - std::min(level_, free);
  for (auto& [agent, share] : shares_) {
    if (total > used) {
      share.bytes = static_cast<std::uint64_t>(static_cast<double>(share.bytes) / static_cast<double>(total) *
                                               static_cast<double>(used));
    }
    save(agent, share);
  }
  std::erase_if(shares_, [](const auto& entry) { return entry.second.bytes == 0; });
  Share level{level_, saved_level_};
  save("", level);
  saved_level_ = level.saved;
}

DiskShares::Standing DiskShares::standing(std::string_view agent) const {
  const auto found = level_ != 0 && agent != operator_name ? shares_.find(agent) : shares_.end();
  if (found == shares_.end()) return Standing::within;
  const auto taken = found->second.bytes;
  if (taken + limits::free_disk_bytes <= free_) return Standing::within;
  return taken / 2 > free_ ? Standing::far_over : Standing::over;
}

Denial DiskShares::denial(std::string_view agent) const {
  return code::disk_full(
      fmt::format("The broker's disk has {} MiB free, and {} has had its share of the last of it.",
                  free_ / limits::mib, agent),
      "Free some space there or set [retention], then send again.", "limits.disk_reserve");
}

}  // namespace sealbus::core
