#include "cluster/member.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/codes.hpp"
#include "base/pause.hpp"
#include "base/text.hpp"

namespace sealbus::cluster {
namespace {

constexpr Duration poll_interval = std::chrono::milliseconds(100);
/// A new leader loads its queues before it first renews the lease.
constexpr Duration time_to_start = std::chrono::seconds(1);

}  // namespace

Member::Member(const Seat& seat, const std::filesystem::path& directory)
    : copy_(directory, seat.bus), log_(seat, 2 * seat.settings.lease) {
  log_.prepare();
}

void Member::run(const std::stop_token& stop, const std::function<void(Leadership&)>& lead,
                 const std::function<void(const Standing&)>& report) {
  while (!stop.stop_requested()) {
    report(standing_);
    try {
      if (!follow(lead)) continue;
    } catch (const Error& error) {
      recover_from(error);
      report(standing_);
    }
    pause_until(std::chrono::steady_clock::now() + poll_interval, stop);
  }
}

bool Member::follow(const std::function<void(Leadership&)>& lead) {
  if (damage_) {
    // Not before the shared log is known to have what would be thrown away.
    if (log_.check_in({}, false).head == 0) throw Error(*damage_);
    damage_.reset();
    copy_.discard();
  }
  const auto position = copy_.position();
  const auto outlook = log_.check_in(position, copy_.is_purging());
  if (!outlook.has_position) {
    give_up_diverged(outlook);
    return false;
  }
  standing_.epoch = outlook.term.epoch;
  standing_.lag = outlook.head - position.row;
  if (position.row < outlook.base) standing_.is_ready = false;
  if (!copy_.advance(log_, outlook)) return false;

  is_rebuilding_ = false;
  standing_.is_ready = true;
  if (!outlook.is_led || outlook.leader == log_.seat().id) {
    take_over(outlook, lead);
    return true;
  }
  last_trouble_.clear();
  if (std::exchange(announced_epoch_, outlook.term.epoch) != outlook.term.epoch)
    spdlog::info("Following {} in epoch {}", printable(outlook.leader_name), outlook.term.epoch);
  return true;
}

void Member::take_over(const Outlook& outlook, const std::function<void(Leadership&)>& lead) {
  const auto term = log_.acquire(outlook, log_.seat().settings.lease + time_to_start);
  if (!term) return;
  last_trouble_.clear();
  Rewriter(log_, *term).clear_after(outlook.head);
  try {
    Leadership leadership(log_, *term, copy_);
    lead(leadership);
    leadership.resign();
  } catch (const Error&) {
    spdlog::warn("No longer leading in epoch {}", term->epoch);
    // Opening it again wipes the payloads of what was never committed.
    copy_.close();
    throw;
  }
}

void Member::give_up_diverged(const Outlook& outlook) {
  standing_.is_ready = false;
  // To lead from the shorter log would make the loss final, while this copy may still undo it.
  if (!outlook.is_led || outlook.leader == log_.seat().id) {
    throw Error(
        code::cluster_mismatch("The cluster's database lacks commits that this node has seen acknowledged. "
                               "It is another database, or "
                               "it was rewound.",
                               "Name the right one under [cluster], or promote the standby that was "
                               "synchronous. To accept the loss, "
                               "move data/db away."));
  }
  spdlog::error(
      "The cluster went on from a database that had lost acknowledged commits. They are kept in {}.",
      printable(copy_.set_aside().string()));
}

void Member::recover_from(const Error& error) {
  standing_.is_ready = false;
  announced_epoch_ = 0;
  const auto is_one_of = [&](auto... codes) { return ((codes == error.code()) || ...); };
  if (is_one_of(code::storage_failed) && !std::exchange(is_rebuilding_, true)) {
    damage_ = error;
    spdlog::warn("{} This copy will be rebuilt from the cluster's log.", error.denial().reason);
    return;
  }
  if (!is_one_of(code::database_failed, code::unsafe_database, code::lease_lost)) throw Error(error);
  if (std::exchange(last_trouble_, error.what()) != error.what())
    spdlog::warn("{} {}", error.denial().reason, error.denial().remedy);
}

}  // namespace sealbus::cluster
