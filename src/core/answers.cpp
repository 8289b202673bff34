#include "core/answers.hpp"

#include "core/cargo.hpp"

namespace sealbus::core {
namespace {
constexpr std::size_t bytes_per_pump = 8 * limits::mib;
}

void Answers::await(Link& link, Id call) {
  const auto* row = context_.state.views.calls.find(call);
  if (row == nullptr || row->caller != link.agent || link.awaited.size() >= limits::awaited_per_connection)
    return;
  link.awaited.insert(call);
  waiters_[{call, link.id}] = &link;
  if (answer_to(call) != Id::none) due_.emplace(link.id, call);
}

void Answers::cancel(Link& link, Id call) {
  link.awaited.erase(call);
  waiters_.erase({call, link.id});
  due_.erase({link.id, call});
}

void Answers::forget(Link& link) {
  while (!link.awaited.empty()) cancel(link, *link.awaited.begin());
}

void Answers::deliver(Id call) {
  if (answer_to(call) == Id::none) return;
  for (auto waiter = waiters_.lower_bound({call, {}});
       waiter != waiters_.end() && waiter->first.first == call; ++waiter) {
    due_.emplace(waiter->first.second, call);
  }
}

bool Answers::pump() {
  for (std::size_t bytes = 0; !due_.empty() && bytes < bytes_per_pump;) {
    const auto next = due_.upper_bound({last_served_, Id{UINT64_MAX}});
    const auto [id, call] = next != due_.end() ? *next : *due_.begin();
    last_served_ = id;
    Link& link = *waiters_.at({call, id});
    cancel(link, call);
    bytes += hand(link, call, context_.state.log.message(answer_to(call)).value());
  }
  return !due_.empty();
}

std::size_t Answers::hand(Link& link, Id call, const state::Logged& answer) {
  const auto* role = context_.role_of(link.agent);
  if (role == nullptr || context_.state.is_revoked(answer.tree->seal().key)) {
    const auto denial = role == nullptr
                            ? lacks_role(link.agent)
                            : code::key_revoked("The key that signed the answer has been revoked.",
                                                "Ask an operator whether it is safe to repeat the call.");
    wire::Builder builder;
    return context_.send(link.id, builder,
                         fb::CreateReply(builder, raw(call), 0, wire::pack(builder, denial)));
  }
  Cargo cargo(context_, role->withhold);
  cargo.add(answer);
  wire::Builder builder(cargo.bytes());
  const auto goods = cargo.hand_over(builder, link, {.call = raw(call)});
  return context_.send(link.id, builder, fb::CreateReply(builder, raw(call), goods));
}

}  // namespace sealbus::core
