#include "audit/verify/removals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/names.hpp"
#include "policy/load.hpp"

namespace sealbus::audit {

void Removals::read(const Examined& examined) {
  const auto& stored = examined.entry.value();
  const auto& entry = stored.root<fb::Entry>();
  // Far more than an operator could order, so what is left out cannot be all that is wrong.
  constexpr std::size_t most_followed = 1'000'000;
  for (const auto& messages : examined.erasures) {
    if (gone_.size() < most_followed) gone_.emplace_back(examined.id, messages);
  }
  if (const auto* erased = entry.event_as_Erased()) read_erasure(examined.id, *erased);
  if (const auto* loaded = entry.event_as_PolicyLoaded()) {
    const auto policy = policy::load_policy(wire::view(loaded->text()), "sealbus.toml");
    may_expire_ = !policy || (*policy)->retention.is_set();
  }
  if (const auto* expired = entry.event_as_Expired()) {
    expired_ = {};
    expired->UnPackTo(&expired_);
    if (!may_expire_) {
      findings_.add(
          fmt::format("Entry {} deletes by retention, under a policy that has none.", raw(examined.id)));
    }
  }
  const bool is_tree = entry.event_type() == fb::Event::Published && examined.fault.empty();
  previous_ = is_tree ? std::make_shared<const state::Tree>(examined.id, stored) : nullptr;
}

void Removals::read_erasure(Id id, const fb::Erased& erased) {
  if (!has_order(id, Id{erased.message()})) {
    return findings_.add(fmt::format("Entry {} erases message {} without the operator's signed order.",
                                     raw(id), erased.message()));
  }
  findings_.erased += erased_.insert(Id{erased.message()}).second ? 1 : 0;
  for (const auto command : wire::view(erased.commands())) erased_.insert(Id{command});
}

bool Removals::has_order(Id erasure, Id message) const {
  // Once the order's own payload has expired, so has that of any message before it.
  if (erasure <= log_.horizon.first_payload()) return true;
  if (!previous_ || previous_->seal().sender != operator_name ||
      previous_->header(0).type() != Type::control || previous_->header(0).subject() != "erase") {
    return false;
  }
  const auto bodies = log_.bodies(*previous_);
  const auto order = nlohmann::json::parse(bodies.payload(0), nullptr, false);
  return order.contains("id") && order["id"].is_string() &&
         parse_id(order["id"].get<std::string>()) == message;
}

void Removals::compare() {
  for (const auto& [entry, messages] : gone_) {
    if (std::ranges::any_of(messages, [&](Id message) { return erased_.contains(message); })) continue;
    findings_.add(fmt::format("Entry {} has lost the text of message {}, and the log has no erasure of it.",
                              raw(entry), messages.empty() ? 0 : raw(messages.front())));
  }
  const auto& horizon = log_.horizon.row();
  if (horizon.payloads != expired_.payloads_before || horizon.entries != expired_.entries_before ||
      horizon.link != expired_.link) {
    findings_.add(
        fmt::format("Entries before {} and payloads before {} are gone, and retention did not record that.",
                    horizon.entries, horizon.payloads));
  }
}

}  // namespace sealbus::audit
