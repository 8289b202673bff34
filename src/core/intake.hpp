#pragma once

#include "core/answers.hpp"
#include "core/report_request.hpp"
#include "core/switchboard.hpp"

namespace sealbus::core {

struct Desk;
class Recaller;
class Resets;

/// Takes in verified trees: each is recorded once, and acknowledged as often as it is sent.
class Intake {
 public:
  Intake(Context& context, Switchboard& switchboard, Topics& topics, Dispatcher& dispatcher, Answers& answers,
         Recaller& recaller, Resets& resets);
  ~Intake();

  /// Returns a denial if the tree as a whole is not accepted.
  std::optional<Denial> submit(Link& link, const fb::Batch& batch, std::span<const Digest> digests);

  std::vector<ReportRequest> reports;
  bool disk_is_full = false;

 private:
  Result<state::TreePtr> find_resent(const Link& link, const state::Submission& submission);
  state::TreePtr publish(const Link& link, const state::Submission& submission);
  void obey(Link& link, const state::Submission& submission, state::TreePtr resent);
  void acknowledge(Link& link, const state::Tree& tree);

  Context& context_;
  Answers& answers_;
  std::unique_ptr<Desk> desk_;
};

}  // namespace sealbus::core
