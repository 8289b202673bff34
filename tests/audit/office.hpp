#pragma once

#include <set>

#include "admin/operator.hpp"
#include "support/bus.hpp"

namespace sealbus::test {

using nlohmann::json;
using IdSet = std::set<std::string>;

/// A role for each kind of memory, for references, declassifying and approving.
inline constexpr std::string_view office_policy = R"(
[roles.frontend]
publish = ["tasks.>"]
opens_sessions = true
[roles.fetcher]
memory = "message"
publish = ["docs.>"]
taints = ["web"]
[roles.analyst]
subscribe = ["docs.>", "tasks.>"]
publish = ["reports.>"]
tools = { read_file = {}, write_file = {}, browse = {}, send_email = {} }
[roles.clerk]
memory = "session"
subscribe = ["docs.>", "tasks.>", "reports.>"]
publish = ["notes.>"]
tools = { read_file = {}, write_file = {} }
[roles.relay]
memory = "message"
subscribe = ["docs.>"]
publish = ["notes.>"]
[roles.notifier]
subscribe = ["reports.>", "notes.>", "verdicts"]
publish = ["alerts.>"]
tools = { read_file = {}, send_email = {} }
[roles.planner]
subscribe = ["docs.>"]
withhold = ["web"]
publish = ["notes.>"]
tools = { write_file = {}, send_email = {} }
[roles.screener]
subscribe = ["docs.>"]
publish = ["verdicts"]
declassify = { tags = ["web", "external"], fields.ok.type = "boolean" }
[roles.worker]
memory = "message"
executes = ["read_file", "write_file", "browse", "send_email"]
[roles.reviewer]
approves = ["browse", "send_email"]
[roles.shy_reviewer]
approves = ["browse"]
withhold = ["web"]
tools.read_file = {}

[tools.read_file]
taints = []
store = "files"
store_key = "path"
args.path.under = ["/shared"]
[tools.write_file]
taints = []
accepts = ["web", "external"]
store = "files"
store_key = "path"
args.path.under = ["/shared/drafts"]
args.content.accepts = ["web", "external"]
[tools.browse]
taints = ["web"]
accepts = ["web", "external"]
source_arg = "url"
args.url.domains = ["example.com"]
args.action = { one_of = ["read", "click"], approval = ["click"] }
[tools.send_email]
taints = []
args.body.accepts = ["web", "external"]
)";

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

/// The item of an array whose `key` is this id, or null.
inline json find_by(const json& items, Id id, const char* key = "id") {
  for (const auto& item : items) {
    if (item[key] == to_string(id)) return item;
  }
  return nullptr;
}

inline json edge_of(const json& trace, Id from, Id to) {
  for (const auto& edge : trace["edges"]) {
    if (edge["from"] == to_string(from) && edge["to"] == to_string(to)) return edge;
  }
  return nullptr;
}

inline IdSet ids_in(const json& items) {
  IdSet ids;
  for (const auto& item : items) ids.insert(item["id"].get<std::string>());
  return ids;
}

inline IdSet ids(std::initializer_list<Id> list) {
  IdSet ids;
  for (const Id id : list) ids.insert(to_string(id));
  return ids;
}

struct Office {
  explicit Office(std::string_view policy = office_policy) : bus(policy) {}

  void serve(const std::string& tool, const std::string& worker = "worker") {
    executors.push_back(std::make_unique<Executor>(bus.connect(worker, "worker"), tool,
                                                   [](const Command&) { return "done"; }));
  }

  Receipt page(const std::string& name, std::string_view text) {
    return fetcher.publish("docs.page", text, {.source = "https://example.com/" + name});
  }

  json trace(Id id, json options = json::object()) {
    options["id"] = to_string(id);
    return bus.ask("trace", options);
  }
  json down(Id id) { return trace(id, {{"down", true}}); }

  Bus bus;
  Client fetcher = bus.connect("fetcher");
  std::vector<std::unique_ptr<Executor>> executors;
};

inline Id denied_call(Client& client, std::string_view tool, std::string_view arguments,
                      const SendOptions& options = {}) {
  const auto error = error_of([&] { client.call(tool, arguments, options); });
  REQUIRE(error.kind() == ErrorKind::denied);
  return error.id();
}

/// Calls a tool that asks, has `decide` run once the command is held, and returns the result.
inline Message held_call(Client& client, std::string_view tool, std::string_view arguments,
                         const std::function<void()>& decide) {
  return client.call(tool, arguments, {.on_hold = [&](const Error& /*held*/) { decide(); }});
}

}  // namespace sealbus::test
