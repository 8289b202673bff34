#include "core/answers.hpp"

#include "core/cargo.hpp"
#include "core/epochs.hpp"
#include "core/quarantine.hpp"

namespace sealbus::core {
namespace {
constexpr std::size_t bytes_per_pump = 8 * limits::mib;

std::optional<Denial> check_stands(state::State& state, const state::Logged& answer, Id call) {
  if (state.is_revoked(answer.tree->seal().key)) {
    return code::key_revoked("The key that signed the answer has been revoked.",
                             "Ask an operator whether it is safe to repeat the call.");
  }
  if (state.log.horizon.is_erased(answer.id())) {
    return code::erased("The call may have run, but its answer has expired or been erased.",
                        "Ask an operator whether it is safe to repeat the call.");
  }
  if (!state::is_discarded(state, *answer.tree, call)) return std::nullopt;
  if (answer.header().type() == Type::tool_result) {
    return code::outcome_unknown("The executor was quarantined, and its result was discarded.",
                                 "Check the tool's effects before you call again.");
  }
  return code::quarantined("The responder was quarantined, and its reply was discarded.", "Ask again.");
}

}  // namespace

void Answers::await(Link& link, Id call) {
  const auto* row = context_.state.views.calls.find(call);
  if (row == nullptr && state::predates_epoch(context_.state, call)) {
    wire::Builder builder;
    context_.send(link.id, builder,
                  fb::CreateReply(builder, raw(call), 0, wire::pack(builder, outcome_forgotten())));
  }
  if (row == nullptr || row->caller != link.agent || link.awaited.size() >= limits::awaited_per_connection)
    return;
  if (link.account->awaited >= limits::awaited_per_agent) return;
  if (link.awaited.insert(call).second) ++link.account->awaited;
  waiters_[{call, link.id}] = &link;
  if (answer_to(call) != Id::none) due_.emplace(link.id, call);
}

void Answers::cancel(Link& link, Id call) {
  link.account->awaited -= link.awaited.erase(call);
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

void Answers::review() {
  for (const auto& [waiter, link] : waiters_) {
    if (answer_to(waiter.first) != Id::none) due_.emplace(waiter.second, waiter.first);
  }
}

bool Answers::pump() {
  for (std::size_t bytes = 0; !due_.empty() && bytes < bytes_per_pump;) {
    const auto next = due_.upper_bound({last_served_, Id{UINT64_MAX}});
    const auto [id, call] = next != due_.end() ? *next : *due_.begin();
    last_served_ = id;
    Link& link = *waiters_.at({call, id});
    if (link.account->is_congested) {
      due_.erase({id, call});
      continue;
    }
    const auto answer = context_.state.log.message(answer_to(call)).value();
    if (awaited_agent(context_.state, *answer.tree, answer.leaf)) {
      due_.erase({id, call});
      continue;
    }
    cancel(link, call);
    bytes += hand(link, call, answer);
  }
  return !due_.empty();
}

std::size_t Answers::hand(Link& link, Id call, const state::Logged& answer) {
  const auto* role = context_.role_of(link.agent);
  if (const auto denial =
          role == nullptr ? lacks_role(link.agent) : check_stands(context_.state, answer, call)) {
    wire::Builder builder;
    return context_.send(link.id, builder,
                         fb::CreateReply(builder, raw(call), 0, wire::pack(builder, *denial)));
  }
  Cargo cargo(context_, role->withhold);
  cargo.add(answer);
  wire::Builder builder(cargo.bytes());
  const auto goods = cargo.hand_over(builder, link, {.call = raw(call)});
  return context_.send_goods(link, builder, fb::CreateReply(builder, raw(call), goods));
}

}  // namespace sealbus::core
