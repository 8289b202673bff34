#pragma once

#include <map>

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

 private:
  void hand(Link& link, Id call, const state::Logged& answer);

  Context& context_;
  std::map<std::pair<Id, LinkId>, Link*> waiters_;
};

}  // namespace sealbus::core
