// The nodes' copies and the shared log: rebuilding, retention, erasure, and moving in and out.
#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "cluster/nodes.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

constexpr std::string_view filing_policy = R"(
roles.writer = {publish = ["news"], memory = "message"}
roles.reader = {subscribe = ["news"], publish = ["notes"], tools.save = {}}
roles.worker = {executes = ["save"], memory = "message"}
tools.save = {taints = [], accepts = ["web"], store = "files", store_key = "path", args.path.under = ["/data"]}
)";

/// The payloads of all that is left on news.
Names history(Bus& bus) {
  auto subscriber = bus.connect("historian", "reader");
  auto news = subscriber.subscribe("news", {.from = from_start});
  const auto end = bus.connect("writer").publish("news", "");
  Names payloads;
  for (auto message = take(news); message.id != end.id; message = take(news)) {
    if (!message.payload.empty()) payloads.push_back(message.payload);
  }
  return payloads;
}

void require_done(const Finished& end) { REQUIRE_MESSAGE(end.status == 0, end.out, end.err); }

}  // namespace

TEST_CASE_FIXTURE(Nodes, "a copy that is lost or damaged is rebuilt from the shared log") {
  start(1);
  const std::string large(100'000, 'x');
  for (const auto& payload : {std::string("small"), large}) bus.connect("writer").publish("news", payload);
  auto& node = nodes[0];
  node.stop(SIGTERM);
  SUBCASE("lost") { fs::remove_all(node.directory.data()); }
  SUBCASE("it does not open") { std::ofstream(node.database() / "CURRENT") << "garbage"; }
  SUBCASE("it shows only when a payload is read") { fs::resize_file(node.database() / "bodies" / "1", 10); }
  node.join();
  CHECK(history(bus) == Names{"small", large});
}

TEST_CASE_FIXTURE(Nodes, "a node that knows more than a rewound database says so, and keeps what it knows") {
  start(1);
  bus.connect("writer").publish("news", "kept");
  nodes[0].stop(SIGTERM);
  const auto head = ask_database("SELECT head FROM sealbus_buses WHERE bus = '{}'");
  nodes[0].join();
  bus.connect("writer").publish("news", "lost by the database");
  nodes[0].stop(SIGTERM);
  static_cast<void>(ask_database(fmt::format(R"(
    DELETE FROM sealbus_log WHERE bus = '{{0}}' AND number > {0};
    DELETE FROM sealbus_terms WHERE bus = '{{0}}' AND epoch > 1;
    UPDATE sealbus_buses SET head = {0}, epoch = 1, term = (SELECT term FROM sealbus_terms WHERE bus = '{{0}}')
    WHERE bus = '{{0}}')",
                                             head)));
  const auto refused = nodes[0].cli({"serve"});
  CHECK(refused.status != 0);
  CHECK(has_text(refused.err, "lacks commits"));

  // A node that cannot know goes on, until the rows' numbers have been used again.
  nodes[1].join();
  for (int count = 0; count < 10; ++count) bus.connect("writer").publish("news", "");
  nodes[0].join();
  nodes[0].process->await_line("They are kept in");
  CHECK(nodes[0].stores("lost by the database"));
  nodes[1].stop(SIGTERM);
  CHECK(history(bus) == Names{"kept"});
}

TEST_CASE("erasure reaches the shared log and every node's disk") {
  Nodes cluster(filing_policy);
  auto& bus = cluster.bus;
  auto& nodes = cluster.nodes;
  cluster.start(3);
  const Executor worker(bus.connect("worker"), "save", [](const Command& /*command*/) { return "saved"; });
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  writer.publish("news", "before");
  const auto small = writer.publish("news", "small-secret");
  const auto large = writer.publish("news", "large-secret" + std::string(100'000, 'x'));
  writer.publish("news", "after");
  // A store's key is quoted in the log, and in a key of the views.
  const auto command =
      reader.call("save", R"({"path":"/data/path-secret"})", {.tags = {"web"}}).parents.at(0);
  const Names secrets{"small-secret", "large-secret", "path-secret"};
  for (const auto& secret : secrets) {
    CHECK(cluster.database_stores(secret));
    for (const auto& node : nodes) eventually([&] { return node.stores(secret); });
  }
  nodes[2].stop(SIGTERM);

  for (const Id message : {small.id, large.id, command})
    require_done(nodes[1].cli({"erase", to_string(message)}));
  for (const auto& secret : secrets) {
    CHECK_FALSE(cluster.database_stores(secret));
    CHECK_FALSE(nodes[0].stores(secret));
    CHECK_FALSE(nodes[1].stores(secret));
  }

  // The absent node missed rows that are now gone.
  nodes[2].join();
  for (const auto& secret : secrets) CHECK_FALSE(nodes[2].stores(secret));
  nodes[1].stop(SIGTERM);
  nodes[0].stop(SIGTERM);
  CHECK(history(bus) == Names{"before", "after"});
  CHECK(reader.publish("notes", "").taint == Names{"web"});
  require_done(nodes[2].cli({"audit", "verify"}));
}

TEST_CASE("retention reaches the shared log, which a new node can still join") {
  Nodes cluster(std::string(filing_policy) + "retention = {payloads = '1s', lineage = '1s'}");
  auto& bus = cluster.bus;
  auto& nodes = cluster.nodes;
  cluster.start(2);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  reader.publish("notes", "", {.tags = {"web"}});
  for (int count = 0; count < 20; ++count) writer.publish("news", "old news" + std::string(100'000, 'x'));
  eventually([&] {
    return !cluster.database_stores("old news") && !nodes[0].stores("old news") &&
           !nodes[1].stores("old news");
  });
  CHECK(std::stoi(cluster.ask_database(
            "SELECT sum(octet_length(entries) + octet_length(changes)) FROM sealbus_log WHERE bus = '{}'")) <
        200'000);

  nodes[1].stop(SIGTERM);
  nodes[0].stop(SIGTERM);
  nodes[2].join();
  CHECK(reader.publish("notes", "").taint == Names{"web"});
  require_done(nodes[2].cli({"audit", "verify"}));
}

TEST_CASE("a bus moves into a cluster through backup and restore, is rewound there, and moves out again") {
  Nodes cluster(filing_policy);
  auto& bus = cluster.bus;
  auto& first = cluster.nodes[0];
  auto& second = cluster.nodes[1];
  const TempDir backups;
  const auto use_policy = [&](const std::string& text) {
    std::ofstream(first.directory.policy_file()) << text;
  };
  const auto alone = fmt::format("broker.listen = '{}'\n{}", first.endpoint, filing_policy);
  const auto serve_alone = [&] {
    first.start();
    first.process->await_line("Listening");
  };

  use_policy(alone);
  serve_alone();
  bus.connect("writer").publish("news", "embedded");
  bus.connect("reader").publish("notes", "", {.tags = {"web"}});
  bus.add("historian", "reader");
  first.stop(SIGTERM);
  require_done(first.cli({"backup", backups.path() / "in"}));
  use_policy(cluster.policy(first.endpoint, filing_policy));
  require_done(first.cli({"restore", backups.path() / "in"}));

  second.join();
  first.join();
  CHECK(history(bus) == Names{"embedded"});
  CHECK(bus.connect("reader").publish("notes", "").taint == Names{"web"});
  bus.connect("writer").publish("news", "shared");
  require_done(first.cli({"backup", backups.path() / "within"}));
  bus.connect("writer").publish("news", "rewound");
  bus.connect("historian").publish("notes", "", {.tags = {"web"}});

  first.stop(SIGTERM);
  CHECK(has_text(first.cli({"restore", backups.path() / "within"}).err, "Stop all of its brokers"));
  second.stop(SIGTERM);
  // On a node that has no data: the shared log is the witness of what came after the backup.
  require_done(cluster.nodes[2].cli({"restore", backups.path() / "within"}));
  CHECK_FALSE(cluster.database_stores("rewound"));
  first.join();
  CHECK(history(bus) == Names{"embedded", "shared"});
  CHECK(bus.connect("historian").publish("notes", "").taint == Names{"web"});

  first.stop(SIGTERM);
  require_done(first.cli({"backup", backups.path() / "out"}));
  use_policy(alone);
  require_done(first.cli({"restore", backups.path() / "out"}));
  serve_alone();
  CHECK(history(bus) == Names{"embedded", "shared"});
  CHECK(bus.connect("reader").publish("notes", "").taint == Names{"web"});
  require_done(first.cli({"audit", "verify"}));
}
