#include "base/ids.hpp"
#include "support.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.fetcher = {publish = [">"], taints = ["web"]}
roles.front = {publish = [">"], opens_sessions = true}
roles.relay = {subscribe = [">"], publish = [">"], tools = {send = {}, search = {}, vague = {}, secret = {}}}
roles.host = {memory = "session", subscribe = [">"], publish = [">"], opens_sessions = true, tools.send = {}}
roles.filter = {memory = "message", subscribe = [">"], publish = [">"]}
roles.worker = {memory = "message", executes = ["send", "search", "vague", "secret"]}
tools.send.taints = []
tools.vague = {}
tools.secret = {taints = ["internal"], accepts = ["internal"]}
tools.search = {taints = ["web"], accepts = ["web", "external"], source_arg = "url", args.url = {}}
)";

const Names web = {"web"};

struct Fixture {
  Bus bus{policy};
  Client fetcher = bus.connect("fetcher");
  Client front = bus.connect("front");

  Message hand(Client& reader, Client& writer, const SendOptions& options = {}) {
    auto subscription = reader.subscribe("inbox");
    writer.publish("inbox", "text", options);
    return take(subscription);
  }
};

Names taint_of(Client& agent, const SendOptions& options = {}) {
  return agent.publish("out", "", options).taint;
}

TEST_CASE_FIXTURE(Fixture, "taint survives five hops with no parent named") {
  const Tool send(bus, "send");
  std::vector<Client> relays;
  relays.reserve(6);
  for (int hop = 0; hop < 6; ++hop) relays.push_back(bus.connect("relay" + std::to_string(hop), "relay"));
  CHECK(relays.back().call("send", "{}").taint == clean);

  hand(relays.front(), fetcher, {.source = "https://example.com/"});
  for (int hop = 1; hop < 6; ++hop) {
    const auto message = hand(relays[hop], relays[hop - 1]);
    CHECK(message.parents.empty());
    CHECK(message.taint == Names{"external", "web"});
  }
  const auto denial = error_of([&] { relays.back().call("send", "{}"); });
  CHECK(denial.code() == "taint_not_accepted");
  CHECK(denial.denial().rule == "tools.send.accepts");
  CHECK(denial.id() != Id::none);
  CHECK(send.runs() == 1);
}

TEST_CASE_FIXTURE(Fixture, "exposure follows the name until an operator clears it") {
  Ref page;
  const auto taint_on_reconnecting = [&](const std::string& role = "relay") {
    auto relay = bus.connect("relay", role);
    return taint_of(relay);
  };
  {
    auto relay = bus.connect("relay");
    page = hand(relay, fetcher);
  }
  CHECK(taint_on_reconnecting() == web);
  rotate_key(bus, "relay");
  CHECK(taint_on_reconnecting() == web);
  bus.restart();
  CHECK(taint_on_reconnecting() == web);
  for (const auto* role : {"host", "relay"}) {
    remove_agent(bus, "relay");
    CHECK(taint_on_reconnecting(role) == web);
  }

  auto relay = bus.connect("relay");
  CHECK_FAILS("operator_only", relay.control("agent.clear", R"({"name":"relay"})"));
  order(bus, "agent.clear", R"({"name":"relay"})");
  bus.restart();
  CHECK(taint_of(relay) == clean);
  CHECK(taint_of(relay, {.parents = {page}}) == web);
  CHECK(taint_of(relay) == web);
}

TEST_CASE_FIXTURE(Fixture, "session memory keeps tasks apart") {
  auto host = bus.connect("host");
  const auto task = [&](const Names& tags = {}) {
    auto opener = bus.connect(tags.empty() ? "front" : "tainted", "front");
    return hand(host, opener, {.tags = tags, .session = opener.open_session()});
  };
  const auto dirty = task(web);
  const auto other = task();
  bus.restart();
  CHECK(taint_of(host, {.session = dirty.session}) == web);
  CHECK(taint_of(host, {.session = other.session}) == clean);
  CHECK(taint_of(host, {.session = host.open_session({.parent = dirty.session})}) == web);

  SUBCASE("a parent brings its tags across") {
    CHECK(taint_of(host, {.parents = {dirty}, .session = other.session}) == web);
    CHECK(taint_of(host, {.session = other.session}) == web);
  }
  SUBCASE("what is sent outside a session carries all, and spoils none") {
    CHECK(taint_of(host) == web);
    CHECK_FAILS("session_required", host.call("send", "{}"));
    CHECK_FAILS("unknown_session", taint_of(host, {.session = Id{12345}}));
    CHECK(taint_of(host, {.session = task().session}) == clean);
  }
  SUBCASE("what arrives or is declared outside a session counts in all") {
    hand(host, front, {.tags = {"internal"}});
    CHECK(taint_of(host, {.session = other.session}) == Names{"internal"});
    host.publish_async("out", "");
    host.publish_async("out", "", {.tags = web});
    CHECK(taint_of(host, {.session = other.session}) == Names{"internal", "web"});
  }
  SUBCASE("an operator clears every session") {
    order(bus, "agent.clear", R"({"name":"host"})");
    CHECK(taint_of(host, {.session = dirty.session}) == clean);
    CHECK(taint_of(host) == clean);
  }
}

TEST_CASE_FIXTURE(Fixture, "message memory rests on parents, so one must be named") {
  auto filter = bus.connect("filter");
  const auto page = hand(filter, fetcher);
  const auto note = hand(filter, front);
  CHECK(taint_of(filter, {.parents = {page}}) == web);
  CHECK(taint_of(filter, {.parents = {note}}) == clean);
  CHECK(taint_of(filter, {.parents = {note}, .attachments = {page}}) == web);
  CHECK_FAILS("parent_required", taint_of(filter));
}

TEST_CASE_FIXTURE(Fixture, "a result has its tool's taints, and its caller has read them") {
  const Tool vague(bus, "vague");
  const Tool secret(bus, "secret");
  const Tool search(bus, "search");
  const auto url = object({{"url", "https://example.com/a"}});

  auto insider = bus.connect("insider", "relay");
  CHECK(insider.call("secret", "{}").taint == Names{"internal"});
  CHECK(insider.call("secret", "{}").taint == Names{"internal"});
  CHECK_FAILS("taint_not_accepted", insider.call("search", url));

  auto surfer = bus.connect("surfer", "relay");
  CHECK(surfer.call("vague", "{}").taint == Names{"external"});
  const auto page = surfer.call("search", url);
  CHECK(page.taint == Names{"external", "web"});
  CHECK(page.source == "https://example.com/a");
  CHECK_FAILS("taint_not_accepted", surfer.call("secret", "{}"));
}

TEST_CASE_FIXTURE(Fixture, "tags must be the policy's, and parents the sender's") {
  auto relay = bus.connect("relay");
  CHECK_FAILS("unknown_tag", taint_of(relay, {.tags = {"invented"}}));

  const Ref unseen = front.publish("elsewhere", "");
  Ref altered = hand(relay, front);
  altered.digest[0] ^= 1;
  for (const Ref& parent : {unseen, altered, Ref{Id{raw(unseen.id) + 1}}, Ref{Id{1}}, Ref{Id{UINT64_MAX}}}) {
    CHECK_FAILS("unknown_parent", taint_of(relay, {.parents = {parent}}));
    CHECK_FAILS("unknown_parent", taint_of(relay, {.attachments = {parent}}));
  }
  CHECK(taint_of(relay) == clean);
}

}  // namespace
}  // namespace sealbus::test
