#include "core/notices.hpp"

#include <nlohmann/json.hpp>

#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::core {
namespace {

void issue(Context& context, wire::Draft draft, const nlohmann::json& payload) {
  // A notice is no secret from those who see its digest, and a fixed salt keeps the core deterministic.
  constexpr std::array<char, wire::salt_bytes> salt{};
  draft.type = Type::notice;
  wire::Builder builder;
  wire::BatchBuilder batch(Id::none, raw(context.state.log.next()));
  batch.add(wire::write_header(builder, draft), {salt.data(), salt.size()}, payload.dump());
  context.publish({batch.seal(context.broker.bus.id, std::string(broker_name), context.broker.key),
                   batch.headers(), batch.bodies(), batch.digests()},
                  [](const state::Envelope& /*notice*/, state::Ruling& /*allowed*/) {});
}

}  // namespace

void announce(Context& context, std::string_view topic, const nlohmann::json& payload) {
  issue(context, {.subject = topic}, payload);
}

void notify_caller(Context& context, Id command, const Denial& denial) {
  const Ref parent = context.state.log.message(command).value().ref();
  issue(context, {.parents = {&parent, 1}, .is_reply = true},
        {{"code", denial.code}, {"reason", denial.reason}, {"remedy", denial.remedy}, {"rule", denial.rule}});
}

void announce_hold(Context& context, const state::Logged& command) {
  const Ref parent = command.ref();
  const std::string tool(command.header().subject());
  issue(context, {.subject = std::string(holds_topic_prefix) + tool, .parents = {&parent, 1}},
        {{"code", code::awaiting_approval.name},
         {"id", to_string(command.id())},
         {"sender", command.sender()},
         {"tool", tool},
         {"expires", format_time(command.ruling().held_until)}});
}

}  // namespace sealbus::core
