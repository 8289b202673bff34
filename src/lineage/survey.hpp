#pragma once

#include "lineage/descent.hpp"

namespace sealbus::lineage {

/// The complete descent from all that a recall names, up to the end of a log that may grow between its steps.
/// The core tags what it finds, and a report lists it.
class Survey {
 public:
  /// A survey has no limit, and does not pass through notices: they hold no agent's words and have no taint.
  class Findings : public Witness {
   public:
    bool admit(const state::Logged& message) final { return message.header().type() != Type::notice; }
    virtual void on_root(const state::Logged& /*root*/) {}
  };

  Survey(state::State& state, const policy::Policy& policy, fb::RecallOpenedT terms, Findings& findings);

  /// Reads about this many messages and rows. True once nothing in the log is left to find.
  bool advance(std::size_t effort);
  Records& records() { return records_; }

 private:
  bool step();
  void search_key();
  void follow();
  void add_roots_in(const state::TreePtr& tree);
  [[nodiscard]] bool is_root(const state::Logged& message) const;
  void add_root(const state::Logged& message);
  void add_approved(const state::Logged& order);

  fb::RecallOpenedT terms_;
  Findings& findings_;
  Records records_;
  Descent descent_;
  /// For a key: how far its agent's trees have been searched, and where `follow` takes over.
  Id searched_;
  Id search_end_;
  std::size_t steps_ = 0;
};

}  // namespace sealbus::lineage
