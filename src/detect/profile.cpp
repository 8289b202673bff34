#include "detect/profile.hpp"

#include <profiles_generated.h>

#include <bit>

#include "base/clock.hpp"
#include "base/ids.hpp"

namespace sealbus::detect {
namespace {

namespace stored = fb::profile;
using Builder = flatbuffers::FlatBufferBuilder;

static_assert(std::endian::native == std::endian::little, "Structs are stored as they lie in memory.");

template <typename Stored, typename Items>
auto pack_all(Builder& builder, const Items& items) {
  static_assert(sizeof(Stored) == sizeof(typename Items::value_type));
  return builder.CreateVectorOfStructs(reinterpret_cast<const Stored*>(items.data()), items.size());
}

template <typename Item, typename Stored>
void unpack_all(const flatbuffers::Vector<const Stored*>& kept, std::vector<Item>& items) {
  items.reserve(kept.size());
  for (const Stored* item : kept) items.push_back(std::bit_cast<Item>(*item));
}

template <typename Table>
std::string finish(Builder& builder, flatbuffers::Offset<Table> table) {
  builder.Finish(table);
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace

std::string AgentProfile::pack() const {
  Builder builder;
  const auto stored_novelty = std::bit_cast<stored::Usual>(novelty);
  return finish(
      builder,
      stored::CreateAgent(
          builder, raw(since), active, pack_all<stored::Tally>(builder, calls.tallies),
          pack_all<stored::Tally>(builder, messages.tallies), builder.CreateVector(resources.marked),
          pack_all<stored::Hour>(builder, history.hours), denied, raw(denial), surged, read_secret,
          pack_all<stored::Habit>(builder, tools.entries), pack_all<stored::Habit>(builder, topics.entries),
          pack_all<stored::Sighting>(builder, known_resources.entries), &stored_novelty,
          pack_all<stored::Sighting>(builder, sessions.entries), pack_all<stored::Ask>(builder, asks.entries),
          pack_all<stored::Sign>(builder, signs)));
}

AgentProfile AgentProfile::unpack(const std::string& bytes) {
  const auto& row = *flatbuffers::GetRoot<stored::Agent>(bytes.data());
  AgentProfile agent{.since = time_at(row.since()),
                     .active = row.active(),
                     .resources = {{row.resources()->begin(), row.resources()->end()}},
                     .denied = row.denied(),
                     .denial = Id{row.denial()},
                     .surged = row.surged(),
                     .read_secret = row.read_secret(),
                     .novelty = std::bit_cast<Usual>(*row.novelty())};
  unpack_all(*row.calls(), agent.calls.tallies);
  unpack_all(*row.messages(), agent.messages.tallies);
  unpack_all(*row.history(), agent.history.hours);
  unpack_all(*row.tools(), agent.tools.entries);
  unpack_all(*row.topics(), agent.topics.entries);
  unpack_all(*row.known_resources(), agent.known_resources.entries);
  unpack_all(*row.sessions(), agent.sessions.entries);
  unpack_all(*row.asks(), agent.asks.entries);
  for (std::size_t kind = 0; kind < signal_kinds; ++kind) {
    agent.signs[kind] = std::bit_cast<Sign>(*row.signs()->Get(kind));
  }
  return agent;
}

std::string RoleProfile::pack() const {
  Builder builder;
  std::vector<flatbuffers::Offset<stored::RoleSign>> packed;
  packed.reserve(signs.size());
  for (const auto& sign : signs) {
    const auto latest = std::bit_cast<stored::Sign>(sign.latest);
    packed.push_back(stored::CreateRoleSign(builder, &latest, builder.CreateString(sign.agent),
                                            pack_all<stored::Tally>(builder, sign.agents.tallies)));
  }
  return finish(builder, stored::CreateRole(builder, builder.CreateVector(packed),
                                            pack_all<stored::Hour>(builder, history.hours),
                                            builder.CreateVector(session_sizes.reached)));
}

RoleProfile RoleProfile::unpack(const std::string& bytes) {
  const auto& row = *flatbuffers::GetRoot<stored::Role>(bytes.data());
  RoleProfile role{.session_sizes = {{row.session_sizes()->begin(), row.session_sizes()->end()}}};
  unpack_all(*row.history(), role.history.hours);
  for (std::size_t kind = 0; kind < signal_kinds; ++kind) {
    const auto& sign = *row.signs()->Get(kind);
    role.signs[kind] = {std::bit_cast<Sign>(*sign.latest()), sign.agent()->str()};
    unpack_all(*sign.agents(), role.signs[kind].agents.tallies);
  }
  return role;
}

}  // namespace sealbus::detect
