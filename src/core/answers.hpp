#pragma once

#include <map>
#include <set>

#include "core/context.hpp"

namespace sealbus::core {

/// Brings the answer to a request or a command to the connections that wait for it, and to no others.
class Answers {
 public:
  explicit Answers(Context& context) : context_(context) {}

  /// Does nothing unless the link's agent made the call.
  void await(Link& link, Id call);
  void cancel(Link& link, Id call);
  void forget(Link& link);
  /// The call may have got its answer.
  void deliver(Id call);
  /// A quarantine may have ended that held answers back.
  void review();
  /// Hands over the answers that are due, the links taking turns, up to a budget of bytes. A link that asked
  /// for one many times gets it once. True if there is more to do at once.
  bool pump();

 private:
  /// A call that has been trimmed stands in for its own answer, which is gone too.
  [[nodiscard]] Id answer_to(Id call) const {
    const auto* row = context_.state.views.calls.find(call);
    return row != nullptr ? Id{row->answer} : call;
  }
  /// Returns the size of the frame.
  std::size_t hand(Link& link, Id call, const state::Logged& answer);

  Context& context_;
  std::map<std::pair<Id, LinkId>, Link*> waiters_;
  /// The waiters whose call has its answer.
  std::set<std::pair<LinkId, Id>> due_;
  LinkId last_served_{};
};

}  // namespace sealbus::core
