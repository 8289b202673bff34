// What the switchboard does about keys.
#include "core/switchboard.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "state/keyring.hpp"

namespace sealbus::core {
namespace {

std::string how_to_get_a_key(const fb::CertificateT& certificate) {
  if (certificate.name == operator_name) return "Use the latest keys/operator.key.";
  if (certificate.kind == fb::KeyKind::token) return "Have an operator run `sealbus token new`.";
  if (certificate.kind == fb::KeyKind::named_operator)
    return fmt::format("Have the root operator run `sealbus operator add {}`.", certificate.name);
  return fmt::format("Have an operator run `sealbus key rotate {}`.", certificate.name);
}

}  // namespace

Result<std::string> Switchboard::check_key(identity::KeyId key, bool may_have_lapsed) {
  const auto& row = *context_.state.views.keys.find(key);
  const auto& agent = row.certificate->name;
  const auto standing = state::key_state(context_.state, row, context_.now);
  if (standing == state::KeyState::valid || (standing == state::KeyState::lapsed && may_have_lapsed))
    return agent;
  if (standing == state::KeyState::revoked)
    return code::key_revoked(fmt::format("Key {} of {} has been revoked.", to_string(key), agent),
                             how_to_get_a_key(*row.certificate));
  const auto& holder = *context_.state.views.agents.find(agent);
  if (holder.role.empty() && state::kind_of(context_.state, holder) == fb::KeyKind::agent) {
    return code::key_expired(fmt::format("Agent {} has been removed, which ended its keys.", agent),
                             fmt::format("Have an operator run `sealbus agent add {}`.", agent));
  }
  auto reason =
      fmt::format("Key {} of {} expired at {}.", to_string(key), agent, format_time(time_at(row.expires)));
  if (standing == state::KeyState::lapsed)
    return code::key_lapsed(std::move(reason), "Renew it: see docs/protocol.md.");
  return code::key_expired(std::move(reason), how_to_get_a_key(*row.certificate));
}

void Switchboard::watch_expiry(identity::KeyId key) {
  const auto& row = *context_.state.views.keys.find(key);
  // One that has lapsed, and is here to renew, has nothing more to lose.
  if (row.expires != 0 && state::key_state(context_.state, row, context_.now) != state::KeyState::lapsed)
    next_expiry_ = std::min(next_expiry_, time_at(row.expires));
}

void Switchboard::note_key(Link& link, const fb::Hello& hello) {
  const auto& key = *context_.state.views.keys.find(link.key);
  if (hello.renewing()) link.errand = renew_errand;
  if (key.certificate->kind == fb::KeyKind::token) link.errand = enrol_errand;
  link.successions = std::min<std::size_t>(hello.successions(), context_.broker.bus.successions.size());
  if (link.successions <= key.successions) return;
  context_.record(fb::KeyInformedT{.key = static_cast<std::uint64_t>(link.key),
                                   .successions = static_cast<std::uint32_t>(link.successions)});
}

wire::Offset<fb::KeyNews> Switchboard::pack_key_news(wire::Builder& builder, Link& link) {
  const auto& card = context_.broker.bus;
  const auto due = state::renewal_due(context_.state, *context_.state.views.keys.find(link.key));
  const bool is_behind = std::exchange(link.successions, card.successions.size()) < card.successions.size();
  if (!due && !is_behind) return 0;
  return fb::CreateKeyNews(builder, is_behind ? wire::pack(builder, card.succession_texts()) : 0,
                           due ? std::max(*due - context_.now, Duration::zero()).count() : -1);
}

void Switchboard::spread_key_news() {
  for (auto& [id, link] : links_) {
    wire::Builder builder(64);
    if (const auto news = pack_key_news(builder, link); !news.IsNull())
      context_.send(id, builder, fb::CreatePong(builder, 0, 0, news));
  }
}

}  // namespace sealbus::core
