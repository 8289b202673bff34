#include "state/ruling.hpp"

namespace sealbus::state {
namespace {

wire::Offset<fb::Denial> pack_why(wire::Builder& builder, const Denial& why) {
  if (!why.code.empty() || why.rule.empty()) return wire::pack(builder, why);
  return fb::CreateDenial(builder, 0, 0, 0, wire::pack(builder, why.rule));
}

}  // namespace

void Ruling::reset() {
  verdict = Verdict::allowed;
  taint.clear();
  carried.clear();
  origins.clear();
  memory = fb::Memory::agent;
  session = joined = Id::none;
  if (!why.code.empty()) why = {};
  why.rule.clear();
  shed.clear();
  source.clear();
  held_until = identity::never;
}

Ruling Ruling::unpack(const fb::Ruling& table) {
  Ruling ruling{.verdict = table.verdict(),
                .taint = Tags(wire::unpack(table.taint())),
                .carried = Tags(wire::unpack(table.carried())),
                .memory = table.memory(),
                .session = Id{table.session()},
                .why = wire::unpack(table.why()),
                .shed = Tags(wire::unpack(table.shed())),
                .source = std::string(wire::view(table.source())),
                .joined = Id{table.joined()},
                .held_until = time_at(table.held_until())};
  if (table.origins() != nullptr) {
    for (const auto* origin : *table.origins()) {
      ruling.origins.push_back({origin->tag()->str(), origin->cause(), Id{origin->message()}});
    }
  }
  return ruling;
}

wire::Offset<fb::Ruling> Ruling::pack(wire::Builder& builder) const {
  std::vector<wire::Offset<fb::Origin>> packed;
  packed.reserve(origins.size());
  for (const auto& origin : origins) {
    packed.push_back(
        fb::CreateOrigin(builder, builder.CreateString(origin.tag), origin.cause, raw(origin.message)));
  }
  return fb::CreateRuling(
      builder, verdict, wire::pack(builder, taint.names()), wire::pack(builder, carried.names()),
      packed.empty() ? 0 : builder.CreateVector(packed), memory, raw(session), pack_why(builder, why),
      wire::pack(builder, shed.names()), wire::pack(builder, source), raw(joined), raw(held_until));
}

}  // namespace sealbus::state
