#include "broker/reporter.hpp"

#include <fmt/format.h>

#include "audit/report.hpp"

namespace sealbus::broker {

Reporter::Reporter(store::Database& database, std::filesystem::path scratch,
                   const transport::Doorbell& doorbell)
    : database_(database), scratch_(std::move(scratch)), doorbell_(doorbell) {
  // A report that was cut short by a crash leaves its folder behind.
  std::filesystem::remove_all(scratch_);
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void Reporter::submit(core::ReportRequest request, std::shared_ptr<const policy::Policy> policy) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back({std::move(request), std::move(policy)});
  has_work_.notify_one();
}

std::vector<Reporter::Finished> Reporter::take_finished() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(finished_, {});
}

void Reporter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    auto frame = answer(job, stop);
    lock.lock();
    finished_.push_back({std::move(job.request), std::move(frame)});
    doorbell_.ring();
  }
}

wire::Buffer Reporter::answer(const Job& job, const std::stop_token& stop) {
  std::string json;
  Denial denial;
  try {
    const auto snapshot = database_.snapshot();
    state::State state(*snapshot);
    audit::Archive archive{state, *job.policy, wall_clock(), scratch_, stop};
    json = audit::report(archive, job.request.verb, job.request.arguments);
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
