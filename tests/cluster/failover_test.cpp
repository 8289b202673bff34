// Real brokers under load, while they and their database fail.
#include <fmt/format.h>

#include <csignal>
#include <future>

#include "cluster/nodes.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

void await_work(Load& load) {
  for (int kind = 0; kind < 3; ++kind) load.await_progress(kind);
}

}  // namespace

TEST_CASE_FIXTURE(Nodes, "killing the leader loses no message, repeats no command and forgets no exposure") {
  start(3);
  Load load(bus);
  for (int turn = 0; turn < 3; ++turn) {
    load.await_progress(turn);
    auto& killed = leader();
    killed.stop(SIGKILL);
    await_work(load);
    killed.join();
  }
  check_promises(load);
}

TEST_CASE_FIXTURE(Nodes, "a paused leader is replaced, and neither writes nor acknowledges when it returns") {
  start(2);
  Load load(bus);
  for (int turn = 0; turn < 2; ++turn) {
    load.await_progress(turn);
    auto& paused = leader();
    const auto epoch = ask_database("SELECT epoch FROM sealbus_buses WHERE bus = '{}'");
    Client loyal(bus.add("loyal", "writer"), {.address = paused.endpoint});
    Client listener(bus.add("listener", "browser"), {.address = paused.endpoint});
    auto feed = listener.subscribe("pages");
    paused.process->signal(SIGSTOP);
    auto receipt = loyal.publish_async("pages", "sent to a paused leader");
    eventually([&] { return ask_database("SELECT epoch FROM sealbus_buses WHERE bus = '{}'") != epoch; });
    await_work(load);

    paused.process->signal(SIGCONT);
    paused.process->await_line("No longer leading in epoch " + epoch);
    eventually([&] { return paused.pulse().name() == "following"; });
    CHECK_FALSE(receipt.ready());
    while (const auto message = feed.next(0ms)) CHECK(message->sender != "loyal");
    CHECK_FALSE(database_stores("sent to a paused leader"));
    await_work(load);
  }
  check_promises(load);
}

TEST_CASE_FIXTURE(Nodes, "promoting the standby loses nothing") {
  start(2);
  Load load(bus);
  for (int turn = 0; turn < 2; ++turn) {
    load.await_progress(turn);
    postgres().fail_over();
    await_work(load);
  }
  check_promises(load);
}

TEST_CASE_FIXTURE(Nodes, "a row that is visible but not replicated is neither acknowledged nor applied") {
  start(2);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  auto news = reader.subscribe("news", {.group = "desk"});
  auto& first = leader();

  // The message's commit is made to wait until the standby has gone.
  postgres().ask(fmt::format(R"(
    CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
      WHILE position('in limbo' IN NEW.entries) > 0 AND current_setting('port') = '{}'
        AND EXISTS (SELECT FROM pg_stat_get_wal_senders()) LOOP PERFORM pg_sleep(0.01); END LOOP;
      RETURN NEW;
    END $$;
    CREATE TRIGGER linger BEFORE INSERT ON sealbus_log FOR EACH ROW EXECUTE FUNCTION linger())",
                             postgres().ask("SHOW port")));
  writer.publish("pages", "the trigger has reached the standby");
  auto receipt = writer.publish_async("news", "in limbo");
  eventually([&] {
    return postgres().ask("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != "0";
  });
  postgres().stop_standby();
  // PostgreSQL then calls the commit a success, and shows its row.
  eventually([&] {
    postgres().ask("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    return database_stores("in limbo");
  });
  first.process->await_line("No longer leading");
  for (auto* node : {&nodes[0], &nodes[1]}) {
    node->process->await_line("its synchronous standby is not connected");
    eventually([&] { return node->pulse().name() == "joining"; });
    CHECK_FALSE(node->stores("in limbo"));
  }
  CHECK_FALSE(receipt.ready());
  CHECK_FALSE(news.next(0ms));

  postgres().fail_over();
  const auto id = receipt.get(patience).id;
  postgres().ask("SET client_min_messages = warning; DROP FUNCTION linger CASCADE");
  writer.publish("news", "next");
  CHECK(take(news).id == id);
  CHECK(take(news).payload == "next");
}

TEST_CASE_FIXTURE(Nodes,
                  "a database that stops answering ends the leadership, and the bus comes back with it") {
  start(1);
  auto writer = bus.connect("writer");
  postgres().stop_standby();
  auto receipt = writer.publish_async("news", "waits");
  nodes[0].process->await_line("No longer leading");
  CHECK_FALSE(receipt.ready());
  postgres().start_standby();
  const auto id = receipt.get(patience).id;
  auto subscriber = bus.connect("reader");
  auto news = subscriber.subscribe("news", {.from = from_start});
  writer.publish("news", "next");
  CHECK(take(news).id == id);
  CHECK(take(news).payload == "next");
}

TEST_CASE_FIXTURE(Nodes, "an executor keeps its command, and a feed its message, while the leader changes") {
  start(2);
  std::promise<void> may_finish;
  std::atomic<int> runs = 0;
  const Executor worker(bus.connect("worker"), "pay",
                        [&, go = may_finish.get_future().share()](const Command& /*command*/) {
                          ++runs;
                          go.wait_for(patience);
                          return "paid";
                        });
  auto writer = bus.connect("writer");
  auto subscriber = bus.connect("reader");
  auto news = subscriber.subscribe("news", {.group = "desk"});
  writer.publish("news", "held");
  CHECK(take(news).payload == "held");
  auto result = std::async(std::launch::async, [caller = bus.connect("caller")]() mutable {
    return caller.call("pay", R"({"n":1})").payload;
  });
  eventually([&] { return runs == 1; });

  leader().stop(SIGKILL);
  writer.publish("news", "next");
  eventually([&] { return bus.ask("status").at("executors").contains("pay"); });
  may_finish.set_value();
  CHECK(result.get() == "paid");
  CHECK(runs == 1);
  CHECK(take(news).payload == "next");
}
