#include "broker/reporter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "audit/report.hpp"
#include "broker/snapshots.hpp"

namespace sealbus::broker {
namespace {

constexpr std::size_t thread_count = 5;
constexpr std::size_t long_reports = 3;
constexpr std::size_t long_reports_of_one_verb = 2;
constexpr Duration retry_pause = std::chrono::milliseconds(100);

bool is_brief(std::string_view verb) {
  // Showing a recall walks all that it reached.
  return verb.ends_with(".list") || (verb.ends_with(".show") && verb != "recall.show");
}

}  // namespace

Reporter::Reporter(store::Database& database, std::filesystem::path scratch,
                   const transport::Doorbell& doorbell)
    : database_(database), scratch_(std::move(scratch)), doorbell_(doorbell) {
  // A report that was cut short by a crash leaves its folder behind.
  std::filesystem::remove_all(scratch_);
  std::filesystem::remove_all(snapshots_in(scratch_.parent_path()));
}

// All are told to stop before any is awaited.
Reporter::~Reporter() {
  for (auto& thread : threads_) thread.request_stop();
}

void Reporter::submit(core::ReportRequest request, std::shared_ptr<const policy::Policy> policy) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back({std::move(request), std::move(policy)});
  if (threads_.size() < std::min(jobs_.size(), thread_count))
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  ++changes_;
  has_work_.notify_all();
}

std::vector<Reporter::Finished> Reporter::take_finished() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(finished_, {});
}

void Reporter::forget_unless(const std::function<bool(const core::ReportRequest&)>& is_wanted) {
  const std::scoped_lock lock(mutex_);
  jobs_.remove_if([&](const Job& job) { return !job.is_running && !is_wanted(job.request); });
}

bool Reporter::has_room_for(const Job& job) const {
  if (is_brief(job.request.verb)) return true;
  std::size_t running = 0;
  std::size_t alike = 0;
  for (const auto& other : jobs_) {
    if (!other.is_running || is_brief(other.request.verb)) continue;
    ++running;
    if (other.request.verb == job.request.verb) ++alike;
  }
  return running < long_reports && alike < long_reports_of_one_verb;
}

std::list<Reporter::Job>::iterator Reporter::next_job() {
  auto next = jobs_.end();
  for (auto job = jobs_.begin(); job != jobs_.end(); ++job) {
    if (!job->is_running && (next == jobs_.end() || job->due < next->due) && has_room_for(*job)) next = job;
  }
  return next;
}

void Reporter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto job = next_job();
    if (job == jobs_.end() || job->due > Clock::now()) {
      const auto until = job == jobs_.end() ? Clock::now() + std::chrono::hours(1) : job->due;
      has_work_.wait_until(lock, stop, until, [this, seen = changes_] { return changes_ != seen; });
      continue;
    }
    job->is_running = true;
    lock.unlock();
    auto frame = answer(*job, stop);
    lock.lock();
    job->is_running = false;
    job->due = Clock::now() + retry_pause;
    if (frame) finish(job, std::move(*frame));
    ++changes_;
    has_work_.notify_all();
  }
}

void Reporter::finish(std::list<Job>::iterator job, wire::Buffer frame) {
  finished_.push_back({std::move(job->request), std::move(frame)});
  jobs_.erase(job);
  std::error_code absent;
  if (std::ranges::none_of(jobs_, &Job::is_running)) std::filesystem::remove(scratch_, absent);
  doorbell_.ring();
}

std::optional<wire::Buffer> Reporter::answer(Job& job, const std::stop_token& stop) {
  std::string json;
  Denial denial;
  try {
    const auto snapshot = database_.snapshot();
    state::State state(*snapshot);
    audit::Archive archive{state, *job.policy, wall_clock(), scratch_ / to_string(job.request.id), stop};
    json = job.request.verb == snapshot_verb
               ? take_snapshot(database_, scratch_.parent_path(), job.request.id)
               : audit::report(archive, job.request.verb, job.request.arguments);
    if (archive.retry && Clock::now() < job.submitted + archive.retry->for_up_to) {
      job.request.arguments = std::move(archive.retry->arguments);
      return std::nullopt;
    }
    if (json.size() > limits::report_bytes) {
      throw Error(code::too_large(
          fmt::format("The report is larger than {} MiB.", limits::report_bytes / limits::mib),
          "Ask for less."));
    }
  } catch (const Error& error) {
    json.clear();
    denial = error.denial();
  } catch (const std::exception& error) {
    denial = code::storage_failed(fmt::format("The report failed: {}.", error.what()),
                                  "Please report this as a bug.");
  }
  wire::Builder builder(json.size() + 1024);
  return wire::response(builder, fb::CreateAnswer(builder, raw(job.request.id), wire::pack(builder, json), 0,
                                                  wire::pack(builder, denial)));
}

}  // namespace sealbus::broker
