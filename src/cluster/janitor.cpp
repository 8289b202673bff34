#include "cluster/janitor.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/pause.hpp"
#include "cluster/copy.hpp"

namespace sealbus::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Duration survey_interval = 250ms;
constexpr Duration janitor_patience = 10s;
/// An image is written once there are more changes than this, and than the last image had.
constexpr std::int64_t least_change_bytes = 16 * limits::mib;
constexpr Duration longest_staleness = 1h;

}  // namespace

Janitor::Janitor(const Seat& seat, const Term& term, store::Database& database)
    : log_(seat, std::max(janitor_patience, 2 * seat.settings.lease)),
      database_(database),
      rewriter_(log_, term,
                [this] {
                  if (stop_.stop_requested()) log_.session().fail("the broker is stopping");
                  if (std::chrono::steady_clock::now() - surveyed_ >= 4 * survey_interval) look_around();
                }),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

bool Janitor::is_erasing(std::int64_t row) const { return erased_ < row; }

std::vector<Follower> Janitor::followers() const {
  const std::scoped_lock lock(mutex_);
  return followers_;
}

void Janitor::check() const {
  if (const std::scoped_lock lock(mutex_); failure_) std::rethrow_exception(failure_);
}

void Janitor::work(const std::stop_token& stop) {
  log_.session().obey(stop_ = stop);
  for (bool has_warned = false; !stop.stop_requested();
       pause_until(std::chrono::steady_clock::now() + survey_interval, stop)) {
    try {
      pass();
      has_warned = false;
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (error == nullptr || code::database_failed != error->code()) {
        const std::scoped_lock lock(mutex_);
        failure_ = std::current_exception();
        return;
      }
      if (!stop.stop_requested() && !std::exchange(has_warned, true))
        spdlog::warn("Upkeep of the shared log has to wait. {}", error->denial().reason);
    }
  }
}

void Janitor::look_around() {
  surveyed_ = std::chrono::steady_clock::now();
  const auto position = read_position(*database_.snapshot());
  log_.check_in(position, false);
  const auto found = log_.session().run(R"(
    WITH forgotten AS (
      DELETE FROM sealbus_members WHERE bus = $1 AND seen < clock_timestamp() - interval '10 min')
    SELECT base, erasure, change_bytes, image_bytes, tidied, head,
           name, applied, purging, seen > clock_timestamp() - interval '10 s'
    FROM sealbus_buses LEFT JOIN sealbus_members others ON others.bus = $1 AND member <> $2
    WHERE sealbus_buses.bus = $1 ORDER BY name)",
                                        {log_.seat().bus, log_.seat().id});
  if (found.empty()) log_.refuse_stale_term();
  const auto head = found.number(0, 5);
  survey_ = {found.number(0, 0), found.number(0, 1), found.number(0, 2), found.number(0, 3), head, head};
  bool is_erased = found.number(0, 4) >= survey_.erasure;
  std::vector<Follower> followers;
  for (int row = 0; row < found.size() && !found.bytes(row, 6).empty(); ++row) {
    const auto applied = found.number(row, 7);
    survey_.slowest_lately = std::min(survey_.slowest_lately, applied);
    if (found.number(row, 9) == 0) continue;
    survey_.slowest = std::min(survey_.slowest, applied);
    is_erased = is_erased && applied >= survey_.erasure && found.number(row, 8) == 0;
    followers.push_back({found.text(row, 6), head - applied});
  }
  erased_ = is_erased ? head : -1;
  const std::scoped_lock lock(mutex_);
  followers_ = std::move(followers);
}

bool Janitor::wants_image(std::int64_t row) const {
  if (row <= survey_.base) return false;
  // Keys of the views can quote a payload, and nothing tells which rows have them.
  if (survey_.erasure > survey_.base) return row >= survey_.erasure;
  return survey_.change_bytes > std::max(least_change_bytes, survey_.image_bytes) ||
         (stale_since_ && std::chrono::steady_clock::now() - *stale_since_ >= longest_staleness);
}

void Janitor::pass() {
  look_around();
  rewriter_.tidy();
  {
    const auto snapshot = database_.snapshot();
    const auto row = read_position(*snapshot).row;
    if (rewriter_.scrub(*snapshot, row) && !stale_since_) stale_since_ = std::chrono::steady_clock::now();
    if (!image_ && wants_image(row)) {
      const auto covered = survey_.change_bytes;
      image_ = {row, rewriter_.write_image(*snapshot, row), covered};
      stale_since_.reset();
    }
  }
  // Whoever has not got that far must start over. A node that restarts is spared that, but not at the price
  // of holding up an erasure.
  if (!image_ || (survey_.erasure > survey_.base ? survey_.slowest : survey_.slowest_lately) < image_->row)
    return;
  const auto image = *std::exchange(image_, std::nullopt);
  rewriter_.adopt_image(image.row, image.bytes, image.covered);
  rewriter_.tidy();
}

}  // namespace sealbus::cluster
