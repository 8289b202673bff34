#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/report_request.hpp"
#include "store/database.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::broker {

/// Runs operators' reports on a thread of its own, each on a snapshot, so traffic never waits for one.
class Reporter {
 public:
  struct Finished {
    core::ReportRequest request;
    wire::Buffer answer;
  };

  /// Rings `doorbell` when a report has finished.
  Reporter(store::Database& database, std::filesystem::path scratch, const transport::Doorbell& doorbell);

  void submit(core::ReportRequest request, std::shared_ptr<const policy::Policy> policy);
  std::vector<Finished> take_finished();

 private:
  struct Job {
    core::ReportRequest request;
    std::shared_ptr<const policy::Policy> policy;
  };

  void work(const std::stop_token& stop);
  wire::Buffer answer(const Job& job, const std::stop_token& stop);

  store::Database& database_;
  std::filesystem::path scratch_;
  const transport::Doorbell& doorbell_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Job> jobs_;
  std::vector<Finished> finished_;
  std::jthread thread_;
};

}  // namespace sealbus::broker
