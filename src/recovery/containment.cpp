// The orders whose loss would do harm: erasures, recalls, and all that the views still know of others.
#include <algorithm>

#include "recovery/rebuild.hpp"
#include "recovery/rewind.hpp"

namespace sealbus::recovery {

void Rewinder::repeat_erasure(const store::Remains& remains, Id id, fb::ErasedT erased) {
  const auto is_absent = [&](std::uint64_t message) {
    return state_.log.horizon.is_trimmed(Id{message}) || !state_.log.message(Id{message});
  };
  // A verifier accepts an erasure only right after the operator's signed order.
  if (is_absent(erased.message) || !repeat_order(state_, remains, Id{raw(id) - state::ids_per_entry})) return;
  std::erase_if(erased.commands, is_absent);
  repeat(state::event(std::move(erased)));
}

// It keeps its id, and so its tag. The broker then tags anew, as after a crash.
void Rewinder::repeat_recall(const fb::RecallOpenedT& terms) {
  const bool lacks_key = terms.what == fb::Recalled::key && state_.views.keys.find(terms.key) == nullptr;
  if (lacks_key || state_.views.recalls.find(terms.recall) != nullptr) return;
  repeat(state::event(terms));
  // There is nothing to tag, but agents may have its tag, and only a recall can be lifted.
  if (terms.what == fb::Recalled::message && !state_.log.message(Id{terms.message}))
    repeat(state::event(fb::RecallAppliedT{.recall = terms.recall}));
}

void Rewinder::learn_from_views(state::State& from) {
  const auto consider = [&](fb::EventUnion event) {
    if (must_repeat(event, false)) repeat(event);
  };
  auto& views = state_.views;
  from.views.keys.scan([&](std::string_view key, const fb::KeyT& row) {
    const auto id = raw(state::last_id(key));
    const auto* known = views.keys.find(id);
    if (known == nullptr) return;
    if (row.revoked && !known->revoked) consider(state::event(fb::KeyRevokedT{.key = id}));
    if (row.expires != views.keys.find(id)->expires)
      consider(state::event(fb::KeyRetiredT{.key = id, .expires = row.expires}));
  });
  from.views.quarantines.scan([&](std::string_view key, const fb::QuarantineT& row) {
    if (row.since == 0) return;
    consider(state::event(fb::QuarantinedT{
        .agent = std::string(state::name_at(key, 1)), .reason = row.reason, .automatic = row.automatic}));
  });
  from.views.recalls.scan([&](std::string_view /*key*/, const fb::RecallT& row) {
    if (row.stage != fb::RecallStage::lifted) repeat_recall(*row.terms);
  });
  from.views.idempotency.scan([&](std::string_view key, const fb::PointerT& command) {
    const auto end_of_caller = key.find('\0');
    const auto end_of_tool = key.find('\0', end_of_caller + 1);
    fb::KeySpentT spent{.caller = std::string(key.substr(1, end_of_caller - 1)),
                        .tool = std::string(key.substr(end_of_caller + 1, end_of_tool - end_of_caller - 1)),
                        .key = std::string(state::name_at(key, end_of_tool + 1)),
                        .command = command.id};
    const auto* known = views.idempotency.find(spent.caller, spent.tool, spent.key);
    if (known == nullptr || known->id < command.id) consider(state::event(std::move(spent)));
  });
}

}  // namespace sealbus::recovery
