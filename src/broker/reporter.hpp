#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/report_request.hpp"
#include "store/database.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::broker {

/// Runs operators' reports on threads of its own, each on a snapshot, so traffic never waits for one. Some
/// threads are kept for the reports that are always brief, and one that waits for news takes up none.
class Reporter {
 public:
  struct Finished {
    core::ReportRequest request;
    wire::Buffer answer;
  };

  /// Rings `doorbell` when a report has finished.
  Reporter(store::Database& database, std::filesystem::path scratch, const transport::Doorbell& doorbell);

  Reporter(const Reporter&) = delete;
  ~Reporter();

  void submit(core::ReportRequest request, std::shared_ptr<const policy::Policy> policy);
  std::vector<Finished> take_finished();
  /// Drops the waiting reports whose answers nobody would get.
  void forget_unless(const std::function<bool(const core::ReportRequest&)>& is_wanted);

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    core::ReportRequest request;
    std::shared_ptr<const policy::Policy> policy;
    Clock::time_point submitted = Clock::now();
    Clock::time_point due = submitted;
    bool is_running = false;
  };

  void work(const std::stop_token& stop);
  [[nodiscard]] bool has_room_for(const Job& job) const;
  /// The job that may start soonest, if any may.
  std::list<Job>::iterator next_job();
  void finish(std::list<Job>::iterator job, wire::Buffer frame);
  /// Nothing if the report would rather run again.
  std::optional<wire::Buffer> answer(Job& job, const std::stop_token& stop);

  store::Database& database_;
  std::filesystem::path scratch_;
  const transport::Doorbell& doorbell_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::list<Job> jobs_;
  std::uint64_t changes_ = 0;
  std::vector<Finished> finished_;
  std::vector<std::jthread> threads_;
};

}  // namespace sealbus::broker
