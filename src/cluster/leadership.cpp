#include "cluster/leadership.hpp"

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/system_clocks.hpp"

namespace sealbus::cluster {
namespace {

constexpr Duration settle_interval = std::chrono::milliseconds(250);
constexpr std::size_t settle_bytes = 16 * limits::mib;
constexpr int renewals_per_lease = 4;

/// Unlike the steady clock, it runs on while the machine is suspended.
Duration since_boot() { return std::chrono::floor<Duration>(read_clock(CLOCK_BOOTTIME)); }

std::int64_t newest_entry(state::Storage& storage) {
  std::int64_t id = 0;
  storage.scan_back(state::Family::log, "", end_of_keys,
                    [&](std::string_view key, std::string_view /*entry*/) {
                      id = id_in(key);
                      return false;
                    });
  return id;
}

}  // namespace

Leadership::Leadership(SharedLog& log, const Term& term, Copy& copy)
    : log_(log),
      term_(term),
      lease_(log.seat().settings.lease),
      database_(copy.database()),
      batch_(newest_entry(*local_)),
      renewed_(-lease_),
      janitor_(log.seat(), term, database_) {
  position_.term = term.id;
}

void Leadership::put(state::Family family, std::string_view key, std::string_view value) {
  local_->put(family, key, value);
  batch_.add(Writes::Act::put, family, key, value);
}

void Leadership::erase(state::Family family, std::string_view key) {
  local_->erase(family, key);
  batch_.add(Writes::Act::erase, family, key);
}

void Leadership::purge(state::Family family, std::string_view key, state::Haste haste) {
  local_->purge(family, key, haste);
  batch_.add(haste == state::Haste::at_once ? Writes::Act::purge_at_once : Writes::Act::purge_soon, family,
             key);
}

bool Leadership::is_purging() {
  return batch_.has_erasure || janitor_.is_erasing(last_erasure_) || local_->is_purging();
}

void Leadership::commit() {
  if (batch_.size() == 0) return;
  // The lease must outlast the upload, or a large message would depose every leader that it is sent to.
  if (const auto upload = time_to_store(batch_.size()); upload > lease_ / renewals_per_lease) renew(upload);
  const auto sent = since_boot();
  log_.append(term_, position_.row + 1, batch_);
  renewed_ = sent;
  ++position_.row;
  unsettled_bytes_ += batch_.size();
  const bool has_erasure = batch_.has_erasure;
  batch_.clear();
  if (!has_erasure) return;
  last_erasure_ = position_.row;
  settle();
}

void Leadership::renew(Duration extra) {
  const auto sent = since_boot();
  log_.renew(term_, lease_ + extra);
  renewed_ = sent;
}

void Leadership::confirm() {
  if (since_boot() - renewed_ >= lease_ / renewals_per_lease) renew();
  // It may have been paused while the answer was on its way.
  if (since_boot() - renewed_ >= lease_) renew();
  if (since_boot() - renewed_ >= lease_) log_.session().fail("a commit takes it longer than the lease");
}

void Leadership::keep_up() {
  janitor_.check();
  confirm();
  if (unsettled_bytes_ >= settle_bytes || since_boot() - settled_ >= settle_interval) settle();
}

void Leadership::settle() {
  // The local batch must not take along writes that the shared log does not have yet.
  if (unsettled_bytes_ == 0 || batch_.size() > 0) return;
  write_position(*local_, position_);
  local_->commit();
  unsettled_bytes_ = 0;
  settled_ = since_boot();
}

void Leadership::resign() {
  settle();
  log_.renew(term_, {});
}

}  // namespace sealbus::cluster
