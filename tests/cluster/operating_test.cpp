// What an operator sees of a cluster, and what it refuses.
#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "base/text.hpp"
#include "cluster/nodes.hpp"
#include "policy/load.hpp"

using namespace sealbus;
using namespace sealbus::test;
using nlohmann::json;

namespace {

std::string refusal_of(const Node& node, Names words = {"serve"}) {
  words.emplace_back("--json");
  const auto end = node.cli(std::move(words));
  CHECK(end.status != 0);
  return end.out + end.err;
}

}  // namespace

TEST_CASE("the policy keeps the database's password out, and wants the nodes' addresses") {
  const auto mistakes = [](std::string_view database, std::string_view advertise = "['tcp://one:1']") {
    const auto loaded = policy::load_policy(
        fmt::format("broker.advertise = {}\ncluster.database = '{}'", advertise, database), "sealbus.toml");
    return loaded ? std::string() : loaded.denial().reason;
  };
  for (const auto* fine :
       {"service=bus", "postgresql://bus@one:5432,two:5432/bus", "host=a passfile=/etc/pw"})
    CHECK(mistakes(fine) == "");
  for (const auto* secret :
       {"host=a password=hunter2", "password = hunter2", "postgresql://bus:hunter2@one/bus",
        "postgres://one/bus?password=hunter2", "sslpassword=hunter2"}) {
    CHECK(has_text(mistakes(secret), "holds a password"));
    CHECK_FALSE(has_text(mistakes(secret), "hunter2"));
  }
  CHECK(has_text(mistakes("service=bus", "[]"), "advertise"));
}

TEST_CASE_FIXTURE(Nodes, "operators' commands work on a follower, and tell it from the leader") {
  start(2);
  const auto& leading = leader();
  const auto& following = follower();
  CHECK(following.cli({"agent", "add", "scout", "--role", "writer"}).status == 0);
  CHECK(following.cli({"pub", "news", "hello", "--as", "scout"}).status == 0);
  CHECK(has_text(nodes[2].cli({"agent", "list"}).out, "scout"));
  CHECK_FALSE(fs::exists(nodes[2].directory.data()));

  json cluster;
  eventually([&] {
    cluster = json::parse(following.cli({"status", "--json"}).out).at("cluster");
    return cluster.at("followers").size() == 1;
  });
  CHECK(cluster.at("leader").get<std::string>().ends_with(leading.endpoint));
  CHECK(cluster.at("followers")[0].at("name").get<std::string>().ends_with(following.endpoint));
  CHECK(has_text(leading.cli({"status"}).out, following.endpoint));

  CHECK(following.cli({"health"}).out.starts_with("following"));
  CHECK(following.cli({"health"}).status == 0);
  CHECK(following.cli({"health", "--leader"}).status == 1);
  CHECK(leading.cli({"health", "--leader"}).status == 0);
  CHECK(has_text(following.cli({"metrics"}).out, "\nsealbus_cluster_leader 0\n"));
  CHECK(has_text(leading.cli({"metrics"}).out, "\nsealbus_cluster_leader 1\n"));
}

TEST_CASE_FIXTURE(Nodes, "the broker's key is rotated from a follower, and retired once the leader has it") {
  start(2);
  auto writer = bus.connect("writer");
  auto& first = leader();
  auto& second = follower();
  REQUIRE(second.cli({"operator", "add", "oncall", "--grant", "quarantine"}).status == 0);
  REQUIRE(second.cli({"key", "rotate", "broker"}).status == 0);
  const Names retire{"key", "retire", "broker", "--force"};
  CHECK(has_text(refusal_of(second, retire), "does not have its latest key"));
  writer.publish("news", "under the old key");

  fs::copy_file(second.directory.key_file("broker"), first.directory.key_file("broker"),
                fs::copy_options::overwrite_existing);
  REQUIRE(second.cli(retire).status == 0);
  writer.publish("news", "under the new key");
  CHECK(second.cli({"agent", "list", "--as", "oncall"}).status == 0);

  first.stop(SIGTERM);
  CHECK(&leader() == &second);
  writer.publish("news", "under the next leader");
  CHECK(second.cli({"agent", "quarantine", "writer", "--as", "oncall"}).status == 0);
  CHECK(second.cli({"audit", "verify"}).status == 0);
}

TEST_CASE_FIXTURE(Nodes, "a broker that takes over enforces the log's policy, not its own file") {
  start(2);
  auto writer = bus.connect("writer");
  auto& first = leader();
  auto& second = follower();
  std::ofstream(first.directory.policy_file()) << policy(first.endpoint, "roles.writer.publish = ['pages']");
  REQUIRE(first.cli({"policy", "reload"}).status == 0);
  first.stop(SIGTERM);
  second.process->await_line("sealbus.toml differs from the cluster's policy");
  writer.publish("pages", "");
  CHECK(error_of([&] { writer.publish("news", ""); }).kind() == ErrorKind::denied);
}

TEST_CASE_FIXTURE(Nodes, "a node's data is not served alone, and lone data joins no cluster") {
  start(1);
  auto& node = nodes[0];
  node.stop(SIGTERM);
  std::ofstream(node.directory.policy_file()) << load_policy;
  for (const auto& words : {Names{"serve", "--any-port"}, Names{"agent", "list"}, Names{"salvage"}})
    CHECK(has_text(refusal_of(node, words), "cluster_mismatch"));

  auto& lone = nodes[1];
  std::ofstream(lone.directory.policy_file()) << load_policy;
  REQUIRE(lone.cli({"agent", "list"}).status == 0);
  std::ofstream(lone.directory.policy_file()) << policy(lone.endpoint, load_policy);
  CHECK(has_text(refusal_of(lone), "a broker that ran alone"));
}

TEST_CASE_FIXTURE(Nodes, "a database that could lose an acknowledged commit is refused") {
  auto& database = postgres();
  for (const auto* name : {"synchronous_commit", "fsync"}) {
    database.set(name, "off");
    CHECK(has_text(refusal_of(nodes[0]), fmt::format("{} is off", name)));
    database.set(name, "on");
  }
  database.set("synchronous_standby_names", "");
  CHECK(has_text(refusal_of(nodes[0]), "all asynchronous"));
  database.stop_standby();
  eventually([&] { return database.ask("SELECT count(*) FROM pg_stat_replication") == "0"; });
  CHECK(has_text(refusal_of(nodes[0]), "single_server"));

  auto text = policy(nodes[0].endpoint, load_policy);
  std::ofstream(nodes[0].directory.policy_file())
      << text.insert(text.find("lease"), "single_server = true, ");
  start(1);
  auto writer = bus.connect("writer");
  writer.publish("news", "");
  database.set("synchronous_standby_names", "standby");
  database.start_standby();

  // Also while it leads.
  database.set("synchronous_commit", "off");
  nodes[0].process->await_line("synchronous_commit is off");
  auto receipt = writer.publish_async("news", "");
  eventually([&] { return nodes[0].pulse().name() == "joining"; });
  CHECK_FALSE(receipt.ready());
  database.set("synchronous_commit", "on");
  CHECK(receipt.get(patience).id != Id::none);
}

TEST_CASE_FIXTURE(Nodes, "two buses in one database keep apart") {
  Nodes other;
  start(1);
  other.start(1);
  bus.connect("writer").publish("news", "for the first bus");
  other.bus.connect("writer").publish("news", "for the second bus");
  other.nodes[0].stop(SIGTERM);
  other.nodes[1].join();
  auto subscriber = other.bus.connect("reader");
  auto news = subscriber.subscribe("news", {.from = from_start});
  CHECK(take(news).payload == "for the second bus");
  CHECK_FALSE(other.nodes[1].stores("for the first bus"));
  CHECK(ask_database("SELECT epoch FROM sealbus_buses WHERE bus = '{}'") == "1");
}
