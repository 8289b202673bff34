#include "core/answers.hpp"

#include "core/cargo.hpp"

namespace sealbus::core {

void Answers::await(Link& link, Id call) {
  const auto* row = context_.state.views.calls.find(call);
  if (row == nullptr || row->caller != link.agent || link.awaited.size() >= limits::awaited_per_connection)
    return;
  link.awaited.insert(call);
  waiters_[{call, link.id}] = &link;
  deliver(call);
}

void Answers::cancel(Link& link, Id call) {
  link.awaited.erase(call);
  waiters_.erase({call, link.id});
}

void Answers::forget(Link& link) {
  while (!link.awaited.empty()) cancel(link, *link.awaited.begin());
}

void Answers::deliver(Id call) {
  const auto answer = context_.state.log.message(Id{context_.state.views.calls.find(call)->answer});
  if (!answer) return;
  for (auto waiter = waiters_.lower_bound({call, {}});
       waiter != waiters_.end() && waiter->first.first == call;) {
    Link& link = *(waiter++)->second;
    cancel(link, call);
    hand(link, call, *answer);
  }
}

void Answers::hand(Link& link, Id call, const state::Logged& answer) {
  const auto* role = context_.role_of(link.agent);
  if (role == nullptr || context_.state.is_revoked(answer.tree->seal().key)) {
    const auto denial = role == nullptr
                            ? lacks_role(link.agent)
                            : code::key_revoked("The key that signed the answer has been revoked.",
                                                "Ask an operator whether it is safe to repeat the call.");
    wire::Builder builder;
    context_.send(link.id, builder, fb::CreateReply(builder, raw(call), 0, wire::pack(builder, denial)));
    return;
  }
  Cargo cargo(context_, role->withhold);
  cargo.add(answer);
  wire::Builder builder(cargo.bytes());
  const auto goods = cargo.hand_over(builder, link, {.call = raw(call)});
  context_.send(link.id, builder, fb::CreateReply(builder, raw(call), goods));
}

}  // namespace sealbus::core
