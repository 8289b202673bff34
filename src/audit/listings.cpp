#include "audit/listings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "audit/alerts.hpp"
#include "base/names.hpp"
#include "state/containment.hpp"
#include "state/keyring.hpp"
#include "state/provenance.hpp"

namespace sealbus::audit {
namespace {

using nlohmann::json;

std::string dump(const json& answer) { return answer.dump(-1, ' ', false, json::error_handler_t::replace); }

const fb::AgentT& named_agent(Archive& archive, const std::string& name) {
  const auto* agent = archive.state.views.agents.find(name);
  if (agent == nullptr) {
    throw Error(code::unknown_agent(fmt::format("There is no agent {}.", name), "See `sealbus agent list`."));
  }
  return *agent;
}

std::string_view state_of(Archive& archive, const fb::KeyT& key) {
  return state::to_string(state::key_state(archive.state, key, archive.now));
}

void add_keys(Archive& archive, const fb::AgentT& agent, json& keys) {
  for (const auto id : agent.keys) {
    const auto& key = *archive.state.views.keys.find(id);
    const Time expires = time_at(key.expires);
    keys.push_back({{"id", to_string(identity::KeyId{id})},
                    {"agent", key.certificate->name},
                    {"state", state_of(archive, key)},
                    {"added", format_time(time_at(key.added))},
                    {"expires", expires == identity::never ? json() : json(format_time(expires))},
                    {"renew", key.lifetime == 0 ? json() : json(format_duration(Duration(key.lifetime)))},
                    {"issuer", key.issuer == 0 ? json() : json(to_string(identity::KeyId{key.issuer}))},
                    {"public_key", identity::to_hex(key.certificate->public_key)}});
  }
}

std::map<std::string, Id> by_tag(const state::Exposure& exposure) {
  std::map<std::string, Id> marks;
  for (const auto& mark : exposure) marks.emplace(mark->tag, Id{mark->message});
  return marks;
}

json memory_of(const policy::Role* role) {
  constexpr std::array names = {"agent", "session", "message"};
  return role != nullptr ? json(names.at(static_cast<std::size_t>(role->memory))) : json();
}

json describe(const fb::QuarantineT* quarantine) {
  if (quarantine == nullptr) return {};
  return {{"id", to_string(Id{quarantine->since})},
          {"since", format_time(time_at(quarantine->time))},
          {"reason", quarantine->reason},
          {"automatic", quarantine->automatic}};
}

/// A listing that stops growing at a bound, and then says how many rows it left out.
class Rows {
 public:
  template <typename Describe>
  void add(Describe describe) {
    if (++count_ <= limits::listed_rows) rows_.push_back(describe());
  }
  [[nodiscard]] bool empty() const { return count_ == 0; }

  std::string finish(const char* name) {
    json answer;
    if (count_ > rows_.size()) answer["omitted"] = count_ - rows_.size();
    answer[name] = std::move(rows_);
    return dump(answer);
  }

 private:
  json rows_ = json::array();
  std::size_t count_ = 0;
};

}  // namespace

std::string list_agents(Archive& archive, const Request& /*request*/) {
  auto& views = archive.state.views;
  auto agents = json::array();
  const auto is_valid = [&](std::uint64_t id) { return state_of(archive, *views.keys.find(id)) == "valid"; };
  views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    if (agent.role.empty()) return;
    Tags exposure;
    for (const auto& mark : agent.exposure) exposure.add(mark->tag);
    agents.push_back({{"name", state::name_at(key, 1)},
                      {"role", agent.role},
                      {"quarantined", state::is_quarantined(archive.state, state::name_at(key, 1))},
                      {"trust", explain_trust(archive, state::name_at(key, 1)).at("score")},
                      {"exposure", exposure.names()},
                      {"valid_keys", std::ranges::count_if(agent.keys, is_valid)}});
  });
  return dump({{"agents", std::move(agents)}});
}

std::string show_agent(Archive& archive, const Request& request) {
  auto& log = archive.state.log;
  const auto name = request.name("name");
  const auto& agent = named_agent(archive, name);
  auto exposure = json::array();
  for (const auto& [tag, message] : by_tag(agent.exposure)) {
    // A tag that a restore added has no message.
    const auto first = log.message(message);
    const std::string source(first ? state::entry_point(log, *first, tag).source() : "");
    exposure.push_back({{"tag", tag}, {"message", to_string(message)}, {"source", source}});
  }
  auto keys = json::array();
  add_keys(archive, agent, keys);
  return dump({{"name", name},
               {"role", agent.role.empty() ? json() : json(agent.role)},
               {"memory", memory_of(archive.policy.role(agent.role))},
               {"trust", explain_trust(archive, name)},
               {"quarantine", describe(state::quarantine_of(archive.state, name))},
               {"exposure", std::move(exposure)},
               {"keys", std::move(keys)}});
}

std::string list_keys(Archive& archive, const Request& request) {
  auto keys = json::array();
  if (request.has("name")) {
    add_keys(archive, named_agent(archive, request.name("name")), keys);
  } else {
    archive.state.views.agents.scan([&](std::string_view /*name*/, const fb::AgentT& agent) {
      if (state::kind_of(archive.state, agent) == fb::KeyKind::agent) add_keys(archive, agent, keys);
    });
  }
  return dump({{"keys", std::move(keys)}});
}

std::string list_dead_letters(Archive& archive, const Request& /*request*/) {
  Rows rows;
  archive.state.views.dead_letters.scan([&](std::string_view key, const fb::DeadLetterT& letter) {
    rows.add([&]() -> json {
      const auto message = archive.state.log.message(state::id_at(key, 1)).value();
      return {{"id", to_string(message.id())},
              {"sender", message.sender()},
              {"topic", message.header().subject()},
              {"role", letter.role},
              {"group", letter.group},
              {"pattern", letter.pattern},
              {"deliveries", letter.deliveries},
              {"erased", archive.state.log.horizon.is_erased(message.id())},
              {"time", format_time(time_at(letter.time))}};
    });
  });
  return rows.finish("dead_letters");
}

std::string show_stores(Archive& archive, const Request& request) {
  Rows rows;
  const auto add = [&](std::string_view key, const fb::StoredT& stored) {
    // A row with nothing of its own only sums up the paths below it.
    if (stored.here.empty()) return;
    rows.add([&]() -> json {
      auto taint = json::array();
      for (const auto& [tag, message] : by_tag(stored.here)) {
        taint.push_back({{"tag", tag}, {"message", to_string(message)}});
      }
      const auto store = key.substr(1, key.find('\0') - 1);
      return {{"store", store}, {"key", state::name_at(key, store.size() + 2)}, {"taint", std::move(taint)}};
    });
  };
  if (!request.has("store")) {
    archive.state.views.stores.scan(add);
    return rows.finish("stores");
  }
  const auto store = request.name("store");
  archive.state.views.stores.scan(add, store);
  const auto uses_it = [&](const auto& tool) { return tool.second.store == store; };
  if (rows.empty() && std::ranges::none_of(archive.policy.tools, uses_it)) {
    throw Error(code::not_found(fmt::format("No tool has the store {}.", store),
                                "Leave the name out to see every store that holds taint."));
  }
  return rows.finish("stores");
}

}  // namespace sealbus::audit
