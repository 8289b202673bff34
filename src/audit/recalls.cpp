#include "audit/recalls.hpp"

#include <map>
#include <set>

#include "audit/trace/describe.hpp"
#include "base/text.hpp"
#include "core/recall/blocking.hpp"
#include "core/recall/terms.hpp"
#include "lineage/survey.hpp"
#include "state/exposure.hpp"
#include "state/recalls.hpp"
#include "wire/runs.hpp"

namespace sealbus::audit {
namespace {

using state::Logged;

constexpr std::size_t effort_between_checks = 4096;
constexpr std::size_t listed_by_default = 1000;
constexpr std::size_t bytes_per_list = limits::report_bytes / 8;

void describe_terms(JsonWriter& out, state::State& state, const fb::RecallOpenedT& terms) {
  out.text("what", fb::EnumNameRecalled(terms.what));
  out.text_if_any("message", Id{terms.message});
  out.text_if_any("source", terms.source);
  if (terms.what != fb::Recalled::key) return;
  const auto& key = *state.views.keys.find(terms.key);
  out.text("key", to_string(identity::KeyId{terms.key}));
  out.text("agent", key.certificate->name);
  out.text("since", format_time(std::max(time_at(terms.since), time_at(key.added))));
}

void describe_recall(JsonWriter& out, state::State& state, const fb::RecallT& recall) {
  const Id id{recall.terms->recall};
  out.text("recall", id);
  out.text("tag", state::recall_tag(id));
  out.text("state", fb::EnumNameRecallStage(recall.stage));
  out.text("time", format_time(time_at(recall.opened)));
  if (recall.stage == fb::RecallStage::lifted) out.text("lifted", format_time(time_at(recall.lifted)));
  describe_terms(out, state, *recall.terms);
}

/// Counts all its items, and keeps those that sort first.
template <typename Item>
struct Sample {
  void add(Item item, std::size_t limit) {
    ++count;
    items.insert(std::move(item));
    if (items.size() > limit) items.erase(std::prev(items.end()));
  }

  std::size_t count = 0;
  std::set<Item> items;
};

/// All that a recall reaches. The counts are complete, whatever the limit on the lists.
class Radius final : lineage::Survey::Findings {
 public:
  Radius(Archive& archive, const fb::RecallOpenedT& terms, std::size_t limit)
      : archive_(archive), records_(archive, Id::none), terms_(terms), limit_(limit) {
    // A restore may have lost it.
    if (terms.what == fb::Recalled::message && !archive.state.log.message(Id{terms.message})) return;
    lineage::Survey survey(archive.state, archive.policy, terms, *this);
    while (!survey.advance(effort_between_checks)) {
      archive.check_stop();
      archive.state.views.flush();
    }
    find_blocked_commands();
  }

  void write(JsonWriter& out) {
    if (messages_ > 0) {
      out.object("window", [&] {
        out.text("from", format_time(from_));
        out.text("until", format_time(until_));
      });
    }
    out.object("counts", [&] { write_counts(out); });
    const auto node = [&](JsonWriter& item, Id id) { describe(item, records_, records_.message(id)); };
    write_list(out, "inputs", inputs_.items, inputs_.count, node);
    write_list(out, "agents", agents_, agents_.size(),
               [&](JsonWriter& item, const auto& agent) { write_agent(item, agent.first, agent.second); });
    write_list(out, "stores", stores_, stores_.size(), [&](JsonWriter& item, const auto& stored) {
      item.text("store", stored.first.first);
      item.text("key", stored.first.second);
      item.text("command", stored.second);
    });
    write_list(out, "cancelled", cancelled_.items, cancelled_.count, node);
    write_list(out, "executed", executed_.items, executed_.count, [&](JsonWriter& item, const auto& ran) {
      node(item, ran.second);
      item.flag("breach", ran.first == Harm::breach);
    });
    out.flag("truncated", truncated_);
  }

 private:
  enum class Harm : std::uint8_t { breach, other };

  struct Agent {
    std::size_t read = 0;
    std::size_t sent = 0;
    /// When it last came to remember something affected.
    Id exposed = Id::none;
    std::set<Id> sessions;
  };

  void on_root(const Logged& root) override { inputs_.add(root.id(), limit_); }

  bool visit(const Logged& message, const std::vector<Holding>& holdings) override {
    ++messages_;
    ++agents_[message.sender()].sent;
    from_ = std::min(from_, message.tree->time());
    until_ = std::max(until_, message.tree->time());
    std::set<std::string_view> readers;
    for (const auto& holding : holdings) {
      if (!holding.withheld && readers.insert(holding.agent).second) ++agents_[holding.agent].read;
    }
    if (message.header().type() != Type::system_command) return true;

    const auto* call = archive_.state.views.calls.find(message.id());
    denied_ += message.ruling().verdict == state::Verdict::denied ? 1 : 0;
    if (call == nullptr || call->dispatches > 0) return true;
    if (call->stage != fb::Stage::answered || code::recalled == outcome_of(records_, *call))
      cancel(message.id());
    return true;
  }

  void on_remembered(const std::string& name, Id moment, const Logged& message) override {
    auto& agent = agents_[name];
    agent.exposed = std::max(agent.exposed, moment);
    if (message.ruling().session != Id::none) agent.sessions.insert(message.ruling().session);
  }

  void on_dispatched(const Logged& command, const fb::DispatchedT& terms, Id /*moment*/) override {
    if (!listed_.insert(command.id())) return;
    const auto* tool = archive_.policy.tool(command.header().subject());
    const bool is_breach = tool != nullptr && tool->egress;
    breaches_ += is_breach ? 1 : 0;
    executed_.add({is_breach ? Harm::breach : Harm::other, command.id()}, limit_);
    if (!terms.store.empty()) stores_.try_emplace({terms.store, terms.store_key}, command.id());
  }

  void cancel(Id command) {
    if (listed_.insert(command)) cancelled_.add(command, limit_);
  }

  /// Those that descend from nothing recalled, and were waiting to fetch the source.
  void find_blocked_commands() {
    auto& state = archive_.state;
    const auto consider = [&](Id command) {
      if (core::names_source(state, archive_.policy, state.log.at(command), terms_)) cancel(command);
    };
    const auto* recall = state.views.recalls.find(terms_.recall);
    if (recall != nullptr && recall->applied != 0) {
      if (state.log.horizon.is_trimmed(Id{recall->applied})) return;
      const auto entry = state.log.entry(Id{recall->applied}).value();
      return wire::for_each_id(wire::view(entry.root<fb::Entry>().event_as_RecallApplied()->cancelled()),
                               consider);
    }
    state.views.open_calls.scan([&](std::string_view key, const fb::PointerT& /*empty*/) {
      if (state.views.calls.find(state::last_id(key))->dispatches == 0) consider(state::last_id(key));
    });
  }

  void write_counts(JsonWriter& out) {
    std::set<Id> sessions;
    for (const auto& [name, agent] : agents_) sessions.insert(agent.sessions.begin(), agent.sessions.end());
    std::size_t set_aside = 0;
    const state::Wait wait{.agent = state::recall_tag(Id{terms_.recall})};
    archive_.state.views.queues.scan([&](std::string_view key, const fb::QueueT& /*queue*/) {
      archive_.state.sidings.walk(state::last_id(key), wait, Id::none, [&](const wire::Runs& messages) {
        for (const auto& run : messages) set_aside += run.end() - run.first();
        return true;
      });
    });
    out.number("inputs", inputs_.count);
    out.number("messages", messages_);
    out.number("agents", agents_.size());
    out.number("sessions", sessions.size());
    out.number("stores", stores_.size());
    out.number("cancelled", cancelled_.count);
    out.number("executed", executed_.count);
    out.number("breaches", breaches_);
    out.number("denied", denied_);
    out.number("set_aside", set_aside);
  }

  void write_agent(JsonWriter& out, const std::string& name, const Agent& agent) {
    const auto& row = *archive_.state.views.agents.find(name);
    const auto* role = archive_.policy.role(row.role);
    const bool has_memory = role == nullptr || role->memory != policy::Memory::message;
    out.text("name", name);
    out.text("role", row.role);
    out.number("read", agent.read);
    out.number("sent", agent.sent);
    out.flag("exposed", has_memory && agent.exposed > Id{row.cleared});
    out.list("sessions", agent.sessions);
  }

  template <typename Items, typename Write>
  void write_list(JsonWriter& out, std::string_view key, const Items& items, std::size_t count, Write write) {
    JsonWriter listed;
    std::size_t written = 0;
    for (auto item = items.begin(); item != items.end() && written < limit_ && listed.size() < bytes_per_list;
         ++item, ++written) {
      listed.object({}, [&] { write(listed, *item); });
    }
    out.items(key, listed);
    truncated_ = truncated_ || written < count;
  }

  Archive& archive_;
  Records records_;
  const fb::RecallOpenedT& terms_;
  std::size_t limit_;
  bool truncated_ = false;

  Time from_ = Time::max();
  Time until_ = Time::min();
  std::size_t messages_ = 0;
  std::size_t denied_ = 0;
  std::size_t breaches_ = 0;
  Sample<Id> inputs_;
  Sample<Id> cancelled_;
  Sample<std::pair<Harm, Id>> executed_;
  /// The commands in those two.
  lineage::IdSet listed_;
  std::map<std::string, Agent> agents_;
  /// By store and key, with a command that touched it.
  std::map<std::pair<std::string, std::string>, Id> stores_;
};

}  // namespace

std::string list_recalls(Archive& archive, const Request& /*request*/) {
  JsonWriter out;
  out.object({}, [&] {
    out.array("recalls", [&] {
      archive.state.views.recalls.scan([&](std::string_view /*key*/, const fb::RecallT& recall) {
        out.object({}, [&] { describe_recall(out, archive.state, recall); });
      });
    });
  });
  return out.take();
}

std::string show_recall(Archive& archive, const Request& request) {
  JsonWriter out;
  out.object({}, [&] {
    const auto& recall = core::known_recall(archive.state, request.id("id"));
    describe_recall(out, archive.state, recall);
    const auto terms = *recall.terms;
    Radius(archive, terms, request.limit(listed_by_default)).write(out);
  });
  return out.take();
}

std::string preview_recall(Archive& archive, const Request& request) {
  const auto terms = core::read_recall_terms(archive.state, request.json());
  JsonWriter out;
  out.object({}, [&] {
    out.text("state", "dry_run");
    describe_terms(out, archive.state, terms);
    Radius(archive, terms, request.limit(listed_by_default)).write(out);
  });
  return out.take();
}

}  // namespace sealbus::audit
