#pragma once

#include <fmt/format.h>
#include <log_generated.h>
#include <protocol_generated.h>

#include "simulation/disk.hpp"
#include "simulation/model/report.hpp"
#include "simulation/model/rules.hpp"

// What the promises mean. The model sees frames and committed writes, and includes nothing of the product but
// its schemas. It says what must not happen, so a broker that denies or taints more than it need still
// passes.
namespace sealbus::simulation::model {

using Number = std::uint64_t;

struct Message {
  Number id = 0;
  std::string sender;
  Number key = 0;
  Number stream = 0;
  Number counter = 0;
  std::int64_t time = 0;
  fb::HeaderT header;
  std::string payload;
  std::string digest;
  fb::Verdict verdict{};
  std::string denial;
  Number session = 0;
  Tags own;
  Tags carried;
  bool is_erased = false;

  // Only for a command.
  std::string approver;
  Number approver_key = 0;
  std::size_t dispatches = 0;
  std::size_t sent_to_executors = 0;
  std::string executor;
  Tags result_tags;
  std::string store;
  std::string store_key;
  bool is_answered = false;
  bool has_result = false;

  [[nodiscard]] bool is_command() const { return header.type == fb::Type::system_command; }
  [[nodiscard]] bool is_order() const { return header.type == fb::Type::control; }
  [[nodiscard]] bool has_topic() const { return !is_command() && !is_order() && !header.is_reply; }
  [[nodiscard]] bool may_run() const {
    return is_command() && (verdict == fb::Verdict::allowed || verdict == fb::Verdict::held);
  }
};

struct Key {
  std::string owner;
  std::string bytes;
  std::int64_t expires = 0;
  bool is_revoked = false;
  bool is_removed = false;
};

struct Agent {
  std::string role;
  bool is_quarantined = false;
  bool was_discarded = false;
  /// All that it has read or said, and the part of that in each session, or with 0 in none.
  Tags exposure;
  std::map<Number, Tags> exposure_in;
  std::set<Number> read;
  std::set<Number> referenced;
  /// Recorded hand-overs for which no frame has been seen.
  std::multiset<Number> due;
  std::size_t refusals_sent = 0;
  std::size_t refusals_logged = 0;
};

struct Session {
  Number parent = 0;
  std::int64_t expires = 0;
  std::uint32_t commands_left = 0;
  toml::table scope;
  std::set<std::string> members;
  bool is_closed = false;
};

struct Connection {
  std::string agent;
  Number stream = 0;
  /// The tool that each executor's feed serves.
  std::map<std::uint32_t, std::string> tools;
  std::set<Number> awaited;
};

class Model {
 public:
  Model(Report& report, std::string bus, std::string broker_key);

  void connected(std::uint32_t link, const std::string& agent) { connections_[link].agent = agent; }
  void closed(std::uint32_t link) { closed_.insert(link); }
  void heard(std::uint32_t link, const fb::Request& request);
  void committed(const std::vector<Write>& batch);
  void sent(std::uint32_t link, const fb::Response& response);
  void restarting(const Disk& disk, bool after_crash);
  /// Once faults have ended and time has passed: all that was owed must have happened.
  void finish();

 private:
  // messages.cpp
  void learn_tree(const fb::Published& tree, const fb::Column& bodies);
  void learn_message(Message fresh, const fb::Ruling& ruling);
  void check_taint(const Message& message);
  void check_permission(const Message& message);
  void check_answer(const Message& answer);
  void check_denial(const fb::Denial* denial);
  [[nodiscard]] bool declassifies(const Message& message) const;
  void expose(const std::string& agent, Number session, const Tags& tags);

  // commands.cpp
  Gate judge(const Message& message);
  void admit_command(const Message& command);
  void approve(const fb::Approved& approved);
  void dispatch(const fb::Dispatched& dispatched);
  [[nodiscard]] bool is_open(Number session) const;

  // events.cpp
  void learn(const fb::Entry& entry);
  void learn_identity(const fb::Entry& entry);
  void learn_taint(const fb::Entry& entry);
  void learn_removal(const fb::Entry& entry);
  void hand(const fb::Handed& handed);
  void check_route(const fb::Handed& handed, const Message& message);
  void check_recall(Number recall);
  void require_order(Promise promise, std::string_view verb, const char* field = nullptr,
                     const std::string& value = {});

  // frames.cpp
  void check_receipts(Connection& connection, const fb::Receipts& receipts);
  void check_refusal(Connection& connection, const fb::Refusal& refusal);
  std::vector<Message*> open(Connection& connection, const fb::Goods* goods);
  std::vector<Message*> open(Connection& connection, const fb::Bundle& bundle);
  void check_refusals_counted();

  // model.cpp
  [[nodiscard]] Setting role_of(const std::string& agent) const;
  /// Without the tags of recalls that were lifted.
  [[nodiscard]] Tags live(Tags tags) const;
  [[nodiscard]] Tags tags_of(const Message& message) const;
  void count(const std::string& what) { ++report_.counts[what]; }

  template <typename... Parts>
  bool require(Promise promise, bool holds, fmt::format_string<Parts...> otherwise, Parts&&... parts) {
    if (!holds) report_.breaches.push_back({promise, fmt::format(otherwise, std::forward<Parts>(parts)...)});
    return holds;
  }

  Report& report_;
  std::string bus_;
  Rules rules_;
  /// The entry being read.
  Number entry_ = 0;
  std::int64_t now_ = 0;
  bool is_starting_ = true;
  /// The allowed control message that the events being read follow from.
  const Message* order_ = nullptr;

  std::map<Number, Message> messages_;
  std::map<Number, Key> keys_;
  std::map<std::string, Agent> agents_;
  std::map<Number, Session> sessions_;
  std::map<std::string, std::map<std::string, Tags>> stores_;
  std::map<Number, std::string> refusals_;
  std::map<Number, Number> next_counters_;
  /// By caller, tool and idempotency key: the command that ran.
  std::map<std::array<std::string, 3>, Number> keyed_runs_;
  std::map<Number, Number> recalled_messages_;
  Tags lifted_;
  Number first_entry_ = 0;
  Number first_payload_ = 0;
  std::set<Number> acknowledged_trees_;
  /// The archivist's group, and what it has yet to acknowledge.
  Number archive_ = 0;
  std::set<Number> unarchived_;

  std::map<std::uint32_t, Connection> connections_;
  std::set<std::uint32_t> closed_;
};

inline std::string text_of(const flatbuffers::String* text) { return text != nullptr ? text->str() : ""; }
Tags tags_in(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* names);
std::vector<Number> ids_in(const flatbuffers::Vector<const fb::Run*>* runs);
inline void add(Tags& tags, const Tags& more) { tags.insert(more.begin(), more.end()); }
inline bool is_recall(const std::string& tag) { return tag.starts_with("recalled:"); }
/// Parents and attachments.
std::vector<fb::Binding> named_by(const Message& message);

}  // namespace sealbus::simulation::model
