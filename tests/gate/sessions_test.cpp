#include "support.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.front = {publish = [">"], opens_sessions = true, tools = {open = {}, pay = {}, browse = {}}}
roles.helper = {memory = "session", subscribe = [">"], publish = [">"], tools.open = {}}
roles.reviewer.approves = ["pay"]
roles.worker = {memory = "message", executes = ["open", "pay", "browse"]}
tools.open = {taints = [], args.path.under = ["/a", "/b"]}
tools.pay = {taints = [], approval = true, args.to.optional = true}
tools.browse = {taints = [], sticky = true}
)";

std::string path(const std::string& text) { return object({{"path", text}}); }
SendOptions in(Id session) { return {.session = session}; }

struct Fixture {
  Bus bus{policy};
  Client front = bus.connect("front");
  Tool open{bus, "open"};
};

TEST_CASE_FIXTURE(Fixture, "an agent acts only in a session that it opened or was handed a message in") {
  auto helper = bus.connect("helper");
  const Id session = front.open_session();
  CHECK_FAILS("session_not_granted", helper.open_session());
  CHECK_FAILS("session_required", helper.call("open", path("/a")));
  CHECK_FAILS("unknown_session", helper.call("open", path("/a"), in(session)));
  CHECK_FAILS("unknown_session", helper.publish("out", "", in(session)));
  CHECK_FAILS("unknown_session", bus.connect("rival", "front").open_session({.parent = session}));

  auto tasks = helper.subscribe("task");
  const std::jthread responder([&] {
    const auto task = take(tasks);
    CHECK(helper.call("open", path("/a"), {.parents = {task}}).session == session);
    CHECK_FAILS("unknown_session", helper.reply(task, "", in(Id::none)));
    CHECK_FAILS("unknown_session", helper.close_session(session));
    helper.reply(task, "done");
  });
  CHECK(front.request("task", "", in(session)).session == session);
}

TEST_CASE_FIXTURE(Fixture, "budgets count commands, calls of a tool and approvals, across a restart") {
  const auto spent = [&](std::string_view tool, const std::string& arguments, Id session) {
    const auto error = error_of([&] { front.call(tool, arguments, in(session)); });
    CHECK(error.code() == "budget_spent");
    return error.denial().rule;
  };
  const Id session = front.open_session(
      {.max_commands = 3, .scope = "max_approvals = 1\ntools = {open.max_calls = 1, pay = {}, browse = {}}"});
  CHECK_FAILS("path_not_allowed", front.call("open", path("/etc"), in(session)));
  front.call("open", path("/a"), in(session));
  const Id held = held_call(front, "pay", "{}", in(session)).id();
  bus.restart();

  CHECK(spent("open", path("/a"), session) == "session.tools.open.max_calls");
  CHECK(spent("pay", R"({"to":"x"})", session) == "session.max_approvals");
  CHECK(held_call(front, "pay", "{}", in(session)).id() == held);
  const Tool browse(bus, "browse");
  front.call("browse", "{}", in(session));
  CHECK(spent("browse", "{}", session) == "session.max_commands");
}

TEST_CASE_FIXTURE(Fixture, "a child session only narrows, and spends its parent's budget") {
  const Id parent = front.open_session({.max_commands = 2, .scope = "tools.open.args.path.under = ['/a']"});
  const Id wider = front.open_session(
      {.max_commands = 9, .scope = "tools = {open.args.path.under = ['/'], browse = {}}", .parent = parent});
  const Id narrower =
      front.open_session({.scope = "tools.open.args.path.under = ['/a/x']", .parent = parent});
  CHECK_FAILS("out_of_scope", front.call("open", path("/b"), in(wider)));
  CHECK_FAILS("out_of_scope", front.call("browse", "{}", in(wider)));
  CHECK_FAILS("out_of_scope", front.call("open", path("/a/y"), in(narrower)));
  CHECK_FAILS("invalid_scope", front.open_session({.scope = "tools.opne = {}"}));

  front.call("open", path("/a/x/1"), in(narrower));
  CHECK(open.ran().back().paths.at(0).root == "/a/x");
  front.call("open", path("/a/y"), in(wider));
  for (const Id session : {parent, wider, narrower}) {
    CHECK_FAILS("budget_spent", front.call("open", path("/a/x"), in(session)));
  }
}

TEST_CASE_FIXTURE(Fixture, "the end of a session ends its children's grants, holds and queued commands") {
  bool closes = true;
  SUBCASE("closed") {}
  SUBCASE("expired") { closes = false; }
  auto reviewer = bus.connect("reviewer");
  const Id parent = front.open_session({.ttl = closes ? Duration(1h) : Duration(3s)});
  const Id child = front.open_session({.parent = parent});
  PendingCall queued(front, "browse", "{}", in(child));
  PendingCall held(front, "pay", "{}", in(child));
  await_count(bus, "held", 1);
  await_count(bus, "queued", 1);
  const auto hold = reviewer.holds().at(0);

  if (closes) front.close_session(parent);
  CHECK_FAILS("session_ended", held.get());
  await_count(bus, "queued", 0);
  CHECK_FAILS("session_ended", queued.get());
  CHECK_FAILS("not_held", reviewer.approve(hold.command));
  CHECK_FAILS("session_ended", front.call("open", path("/a"), in(child)));
  CHECK_FAILS("session_ended", front.publish("out", "", in(parent)));
  CHECK_FAILS("session_ended", front.open_session({.parent = child}));
}

TEST_CASE_FIXTURE(Fixture, "a command that is running when its session closes still has a result") {
  const Id session = front.open_session();
  const Tool browse(bus, "browse", [&](const Command&) {
    front.close_session(session);
    return "done";
  });
  CHECK(front.call("browse", "{}", in(session)).payload == "done");
}

TEST_CASE_FIXTURE(Fixture, "a sticky tool keeps a session with one executor") {
  std::optional<Tool> first(std::in_place, bus, "browse", ToolHandler{}, "first");
  const Id session = front.open_session();
  front.call("browse", "{}", in(session));
  const Tool second(bus, "browse", {}, "second");
  eventually([&] { return front.call("browse", "{}", in(front.open_session())).sender == "second"; });

  for (int call = 0; call < 6; ++call) {
    if (call == 3) bus.restart();
    CHECK(front.call("browse", "{}", in(session)).sender == "first");
  }
  first.reset();
  CHECK_FAILS("executor_lost", front.call("browse", "{}", in(session)));
}

TEST_CASE_FIXTURE(Fixture, "the loss of a tool's only executor ends its session's commands") {
  std::optional<Tool> only(std::in_place, bus, "browse", ToolHandler{}, "only");
  const Id session = front.open_session();
  front.call("browse", "{}", in(session));
  only.reset();
  // The first waits out the executor's grace, and the second comes after it.
  for (int call = 0; call < 2; ++call) CHECK_FAILS("executor_lost", front.call("browse", "{}", in(session)));
}

TEST_CASE_FIXTURE(Fixture, "the order of parents does not choose a session") {
  const Id session = front.open_session();
  const Ref here = front.publish("out", "", in(session));
  const Ref elsewhere = front.publish("out", "", in(front.open_session()));
  const Ref outside = front.publish("out", "");
  CHECK_FAILS("invalid_input", front.call("open", path("/a"), {.parents = {elsewhere, here}}));
  CHECK_FAILS("invalid_input", front.publish("out", "", {.parents = {here, outside, elsewhere}}));
  CHECK(front.publish("out", "", {.parents = {outside, here, here}}).session == session);
  CHECK(front.publish("out", "", {.parents = {elsewhere, here}, .session = session}).session == session);
}

}  // namespace
}  // namespace sealbus::test
