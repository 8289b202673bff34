#pragma once

#include "core/answers.hpp"
#include "core/report_request.hpp"
#include "core/switchboard.hpp"

namespace sealbus::core {

struct Desk;
class Denials;
class Recaller;
class Resets;

Denial beyond_errand(const Link& link);

/// Takes in verified trees: each is recorded once, and acknowledged as often as it is sent.
class Intake {
 public:
  Intake(Context& context, Switchboard& switchboard, Topics& topics, Dispatcher& dispatcher, Answers& answers,
         Recaller& recaller, Resets& resets, Denials& denials);
  ~Intake();

  /// Returns a denial if the tree as a whole is not accepted.
  std::optional<Denial> submit(Link& link, const fb::Batch& batch, std::span<const Digest> digests);

  std::vector<ReportRequest> reports;
  bool disk_is_full = false;

 private:
  Result<state::TreePtr> find_resent(const Link& link, const state::Submission& submission);
  std::optional<Denial> check_disk(const Link& link, const state::Submission& submission);
  /// For one pass over a tree.
  state::Rule rule_for(const Link& link);
  /// The rulings, if every message is denied.
  std::vector<state::Ruling> deny_all(const Link& link, const state::Submission& submission);
  void publish(Link& link, const state::Submission& submission);
  state::TreePtr store(const Link& link, const state::Submission& submission, const state::Rule& rule);
  /// False unless the tree is one that was counted.
  bool deny_again(Link& link, const state::Submission& submission);
  void obey(Link& link, const state::Submission& submission, state::TreePtr resent);
  void acknowledge(Link& link, const state::Tree& tree);
  void acknowledge_counted(const Link& link, const state::Submission& submission,
                           std::span<const state::Ruling> rulings);
  void send_receipts(const Link& link, std::uint64_t first_counter, Id first_id,
                     std::span<const state::Ruling> rulings, std::span<const std::uint16_t> ruling_of);

  Context& context_;
  Answers& answers_;
  Denials& denials_;
  std::unique_ptr<Desk> desk_;
};

}  // namespace sealbus::core
