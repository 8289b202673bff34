#include "cluster/nodes.hpp"

#include <fmt/format.h>

#include <csignal>
#include <fstream>

namespace sealbus::test {
namespace {

std::uint16_t free_port() {
  const auto endpoint = free_endpoint();
  return std::stoi(endpoint.substr(endpoint.rfind(':') + 1));
}

}  // namespace

Postgres& postgres() {
  static Postgres servers(fs::temp_directory_path(), {free_port(), free_port()});
  return servers;
}

bool has_text(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

void Node::start() { process.emplace(Names{sealbus_program, "serve", "--dir", directory.root}); }

void Node::join() {
  start();
  process->await_line(" in epoch ");
  eventually([this] { return pulse().is_ready(); });
}

void Node::stop(int signal) {
  const auto end = process->stop(signal);
  process.reset();
  REQUIRE_MESSAGE(end.status == (signal == SIGKILL ? 128 + SIGKILL : 0), end.err);
}

monitor::Pulse Node::pulse() const {
  return monitor::read_pulse(monitor::pulse_file_in(directory.data()), patience);
}

Finished Node::cli(Names words) const {
  words.insert(words.begin(), {sealbus_program, "--dir", directory.root});
  return run(std::move(words));
}

bool Node::stores(std::string_view text) const {
  return run({"grep", "-rqsF", std::string(text), directory.data()}).status == 0;
}

Nodes::Nodes(std::string_view rules) : bus(rules) {
  const auto& home = bus.directory();
  bus.stop();
  fs::remove_all(home.data());
  std::ofstream(home.policy_file()) << policy(bus.endpoint(), rules);
  auto key = identity::load_key_file(home.key_file("operator"));
  bus_id = identity::to_hex(key.bus.id);
  key.bus.addresses = {nodes[0].endpoint, nodes[1].endpoint, nodes[2].endpoint};
  for (const auto& node : nodes) {
    fs::copy(home.keys(), node.directory.keys());
    std::ofstream(node.directory.policy_file()) << policy(node.endpoint, rules);
  }
  fs::remove(home.key_file("operator"));
  identity::save_key_file(home.key_file("operator"), key);
}

std::string Nodes::policy(const std::string& listen, std::string_view rules) const {
  // The lease is long enough for a busy machine.
  return fmt::format(
      "broker.listen = '{}'\nbroker.advertise = ['{}', '{}', '{}']\n"
      "cluster = {{database = \"{}\", lease = '3s'}}\n{}",
      listen, nodes[0].endpoint, nodes[1].endpoint, nodes[2].endpoint, postgres().database(), rules);
}

void Nodes::start(std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) nodes.at(index).join();
}

Node& Nodes::leader() {
  Node* found = nullptr;
  eventually([&] {
    const auto name = ask_database(
        "SELECT name FROM sealbus_buses JOIN sealbus_members USING (bus) "
        "WHERE bus = '{}' AND member = leader AND lease_until > now()");
    for (auto& node : nodes) {
      if (name.ends_with(node.endpoint) && node.pulse().leads()) found = &node;
    }
    return found != nullptr;
  });
  return *found;
}

Node& Nodes::follower() {
  const auto* leading = &leader();
  return *std::ranges::find_if(nodes, [&](const Node& node) { return node.process && &node != leading; });
}

std::string Nodes::ask_database(const std::string& sql) const {
  return postgres().ask(fmt::format(fmt::runtime(sql), bus_id));
}

bool Nodes::database_stores(std::string_view text) const {
  return postgres().ask(fmt::format(
             "SELECT EXISTS (SELECT FROM sealbus_log WHERE bus = '{0}' AND position('{1}' IN entries || "
             "changes) > 0)"
             " OR EXISTS (SELECT FROM sealbus_images WHERE bus = '{0}' AND position('{1}' IN views) > 0)",
             bus_id, text)) == "t";
}

void Nodes::check_promises(Load& load) {
  const auto broken = [&] { return fmt::format("{}", fmt::join(load.broken_promises(), "; ")); };
  REQUIRE(broken() == "");
  load.finish();
  MESSAGE(load.summary());

  // Never two leaders writing: each row is from the term that the database had at that place.
  CHECK(ask_database(R"(
    SELECT count(*) FROM sealbus_log entry WHERE bus = '{0}' AND epoch <> (
      SELECT min(epoch) FROM sealbus_terms WHERE bus = '{0}' AND coalesce(last_row, number) >= number))") ==
        "0");
  const auto verified = leader().cli({"audit", "verify"});
  CHECK_MESSAGE(verified.status == 0, verified.out, verified.err);

  const auto head = ask_database("SELECT head FROM sealbus_buses WHERE bus = '{}'");
  for (auto& node : nodes) {
    if (!node.process) continue;
    eventually([&] {
      return ask_database(fmt::format("SELECT max(applied) >= {} FROM sealbus_members "
                                      "WHERE bus = '{{}}' AND name LIKE '%{}'",
                                      head, node.endpoint)) == "t";
    });
    node.stop(SIGTERM);
    load.inspect(node.database());
  }
  CHECK(broken() == "");
}

}  // namespace sealbus::test
