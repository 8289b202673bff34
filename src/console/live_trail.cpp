#include "console/live_trail.hpp"

#include <algorithm>

#include "admin/trail_reader.hpp"
#include "base/clock.hpp"
#include "base/pause.hpp"
#include "base/text.hpp"
#include "console/failure.hpp"

namespace sealbus::console {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using std::chrono::steady_clock;

constexpr std::size_t kept_rows = 500;
constexpr std::size_t rows_a_page = 2000;
/// A page of the longest rows has about this many when it is full.
constexpr std::size_t crowded_page = 250;
constexpr Duration backlog = 1h;
constexpr Duration tolerated_lag = 3s;
constexpr Duration attention_span = 30s;
constexpr Duration restart_pause = 1s;
constexpr Duration error_pause = 10s;

Time time_of(const json& row) { return parse_time(row.at("time").get<std::string>(), {}).value_or(Time()); }

}  // namespace

LiveTrail::LiveTrail(admin::Operator& admin, json filters)
    : admin_(admin),
      filters_(std::move(filters)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

json LiveTrail::read(std::uint64_t seen) {
  const std::scoped_lock lock(mutex_);
  wanted_until_ = steady_clock::now() + attention_span;
  is_wanted_.notify_one();
  const auto fresh = std::min<std::uint64_t>(count_ - std::min(seen, count_), rows_.size());
  return {{"rows", json::array_t(rows_.end() - static_cast<std::ptrdiff_t>(fresh), rows_.end())},
          {"next", count_},
          {"skipped", skipped_},
          {"error", error_}};
}

void LiveTrail::retry() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_denied_, false)) error_ = nullptr;
}

void LiveTrail::run(const std::stop_token& stop) {
  for (Time since; await_reader(stop);) {
    auto pause = restart_pause;
    try {
      since = follow(std::max(since, wall_clock() - backlog), stop);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex_);
      error_ = describe(error);
      // Each denial is logged, and costs the key's holder trust.
      is_denied_ = error.kind() == ErrorKind::denied;
      if (!is_denied_) pause = error_pause;
      since = newest_;
    }
    pause_until(steady_clock::now() + pause, stop);
  }
}

Time LiveTrail::follow(Time since, const std::stop_token& stop) {
  auto query = filters_;
  query.update({{"since_ms", raw(since)}, {"limit", rows_a_page}});
  admin::TrailReader reader(admin_, std::move(query), true);
  while (await_reader(stop)) {
    auto rows = reader.next(stop).value_or(json::array());
    const Time now = wall_clock();
    const Duration lag = rows.size() < crowded_page ? Duration::zero() : now - time_of(rows.back());
    keep(std::move(rows));
    if (lag > tolerated_lag) {
      // Most of the way, not all, so that the newest rows of a burst that has ended are still shown.
      since = now - lag / 8;
      const std::scoped_lock lock(mutex_);
      skipped_ = format_time(since);
      break;
    }
  }
  return since;
}

bool LiveTrail::await_reader(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  is_wanted_.wait(lock, stop, [&] { return !is_denied_ && steady_clock::now() < wanted_until_; });
  return !stop.stop_requested();
}

void LiveTrail::keep(json rows) {
  const std::scoped_lock lock(mutex_);
  error_ = nullptr;
  if (!rows.empty()) newest_ = time_of(rows.back());
  count_ += rows.size();
  for (auto& row : rows) rows_.push_back(std::move(row));
  while (rows_.size() > kept_rows) rows_.pop_front();
}

}  // namespace sealbus::console
