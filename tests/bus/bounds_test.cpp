// One legal frame must not cost the broker much more than its size.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

constexpr std::string_view tool_policy = R"(
roles.caller = {publish = ["news.>"], tools.work = {}}
roles.worker = {memory = "message", executes = ["work"]}
tools.work = {taints = []}
)";

std::string tree_of(const RawClient& client, std::uint64_t first_counter,
                    const std::vector<wire::Draft>& drafts) {
  wire::Builder builder;
  wire::BatchBuilder tree(client.stream, first_counter);
  for (const auto& draft : drafts) tree.add(wire::write_header(builder, draft), "sixteen of salt.", "{}");
  return client.signed_frame(tree);
}

/// For each message, the code of its denial or "".
Names denials_in(const std::string& frame) {
  const auto& receipts = *flatbuffers::GetRoot<fb::Response>(frame.data())->body_as_Receipts();
  Names codes;
  for (const auto stamp : *receipts.stamp_of())
    codes.push_back(wire::unpack(receipts.stamps()->Get(stamp)->denial()).code);
  return codes;
}

struct Calling {
  Calling() { REQUIRE(caller.hello() == "Welcome"); }

  Bus bus{tool_policy};
  RawClient caller{bus.add("caller")};
  wire::Draft command{.type = Type::system_command, .subject = "work", .deadline = wall_clock() + 1h};
};

}  // namespace

TEST_CASE_FIXTURE(News, "only a lone message may fill a frame, and the SDK keeps to that") {
  RawClient sender(bus.add("writer"));
  REQUIRE(sender.hello() == "Welcome");
  const std::string large(limits::tree_bytes, 'x');
  sender.submit(sender.signed_frame(sender.tree(0, "news.a", {large})));
  sender.send(sender.signed_frame(sender.tree(1, "news.a", {large, "small"})));
  CHECK(sender.outcome() == "too_large");

  for (std::size_t size = 0; size < 600 * limits::kib; size += 15 * limits::kib) {
    writer.publish_async("news.a", "small");
    writer.publish_async("news.a", std::string(size, 'x'));
  }
  CHECK_NOTHROW(writer.flush());
}

TEST_CASE_FIXTURE(News, "a message is attached once") {
  const Ref file = writer.publish("news.a", "file");
  CHECK_FAILS("bad_reference", writer.publish("news.a", "", {.attachments = {file, file}}));
}

TEST_CASE_FIXTURE(Calling, "a tree's parents may lie in a thousand old trees") {
  std::vector<Ref> parents;
  auto sender = bus.connect("caller");
  for (const auto& payload : numbered(1000)) parents.push_back(sender.publish("news.a", payload));
  std::vector<wire::Draft> drafts;
  drafts.reserve(parents.size());
  for (const auto& parent : parents) drafts.push_back({.subject = "news.b", .parents = {&parent, 1}});
  caller.submit(tree_of(caller, 0, drafts));
  CHECK((denials_in(caller.last_frame()) == Names(1000, "")));
}

TEST_CASE_FIXTURE(Calling, "a tree that would have the broker read without end is denied from there on") {
  std::vector<Ref> named;
  std::vector<wire::Draft> drafts;
  SUBCASE("parents in more large trees than stay in memory") {
    const std::string source = "https://example.com/" + std::string(8000, 'x');
    const std::vector<wire::Draft> bulky(60, {.subject = "news.a", .source = source});
    for (std::size_t tree = 0; tree < 40; ++tree) {
      const auto frame = tree_of(caller, tree * bulky.size(), bulky);
      const auto& batch = *flatbuffers::GetRoot<fb::Request>(frame.data())->body_as_Batch();
      named.push_back({caller.submit(frame), wire::digest_batch(batch)[0]});
    }
    drafts.assign(100, {.subject = "news.b", .parents = named});
  }
  SUBCASE("commands that attach a large payload") {
    named.push_back(bus.connect("caller").publish("news.a", std::string(limits::payload_bytes, 'x')));
    command.attachments = named;
    drafts.assign(100, command);
  }
  caller.stream = Id::none;
  REQUIRE(caller.hello() == "Welcome");
  const Ref unchecked{Id{999'000'000}};
  drafts.back().parents = {&unchecked, 1};
  const Id last = caller.submit(tree_of(caller, 0, drafts)) + (drafts.size() - 1);
  const auto denials = denials_in(caller.last_frame());
  CHECK(denials[50] == "");
  CHECK(denials.back() == "limit_reached");
  // A parent that was never checked is no part of the lineage.
  const auto edges = bus.ask("trace", {{"id", to_string(last)}}).at("edges");
  CHECK(std::count_if(edges.begin(), edges.end(),
                      [](const auto& edge) { return edge.at("kind") == "parent"; }) == 0);
}

TEST_CASE_FIXTURE(Calling, "a tree of repeats gets their answer once") {
  const Executor worker(bus.connect("worker"), "work", [](const Command&) { return "done"; });
  command.idempotency_key = "same";
  caller.submit(tree_of(caller, 0, {command}));
  REQUIRE(caller.outcome() == "Reply");
  caller.submit(tree_of(caller, 1, std::vector(1000, command)));
  CHECK(caller.drain() == Names{"Reply"});
}

TEST_CASE_FIXTURE(Calling, "answers past a round's budget wait their turn, and all arrive") {
  const Executor worker(bus.connect("worker"), "work",
                        [](const Command&) { return std::string(5 * limits::mib, 'x'); });
  const auto keys = numbered(7);
  std::vector<wire::Draft> commands(keys.size(), command);
  for (std::size_t index = 0; index < keys.size(); ++index) commands[index].idempotency_key = keys[index];
  for (const std::size_t counter : {std::size_t{0}, keys.size()}) {
    caller.submit(tree_of(caller, counter, commands));
    for (std::size_t count = 0; count < keys.size(); ++count) REQUIRE(caller.outcome() == "Reply");
  }
}

TEST_CASE("scattered messages become dead letters in one entry of the log") {
  News news("broker.max_deliveries = 1\n");
  RawClient member(news.bus.add("reader"));
  REQUIRE(member.hello() == "Welcome");
  member.subscribe("news.a", "team");
  RawClient sender(news.bus.add("writer"));
  REQUIRE(sender.hello() == "Welcome");
  const auto first = raw(sender.submit(sender.signed_frame(sender.tree(0, "news.a", numbered(1000)))));
  member.grant(1000);
  REQUIRE(member.parcels().Get(0)->leaves()->size() == 1000);

  std::vector<fb::Run> every_other;
  for (auto id = first; id < first + 1000; id += 2) every_other.emplace_back(id, id + 1);
  wire::Builder builder;
  member.send(builder, fb::CreateFlowDirect(builder, 1, 0, 0, nullptr, &every_other));
  member.drain();
  CHECK(raw(news.writer.publish("news.b", "").id) < first + 10'000);
  CHECK(news.bus.ask("dead_letters.list")["dead_letters"].size() == 500);
}

TEST_CASE_FIXTURE(News, "a subscription cannot start beyond the end of the log") {
  CHECK_FAILS("invalid_input", reader.subscribe("news.a", {.group = "team", .from = Id{99'999'999'999}}));
  auto team = reader.subscribe("news.a", {.group = "team"});
  CHECK(heard(team).empty());
}

TEST_CASE_FIXTURE(News, "a quiet group moves its place past others' messages, and not past its own") {
  RawClient member(bus.add("reader"));
  const auto rejoin = [&] {
    REQUIRE(member.hello() == "Welcome");
    member.subscribe("news.a", "team");
    const auto frame = member.last_frame();
    return Id{flatbuffers::GetRoot<fb::Response>(frame.data())->body_as_Subscribed()->from()};
  };
  const auto chatter = [&] {
    for (const auto& payload : numbered(20)) writer.publish("news.other", payload);
    return writer.publish("news.other", "").id;
  };
  rejoin();
  member.grant(1);
  member.drain();
  const Id passed = chatter();
  CHECK(rejoin() > passed);

  member.grant(1);
  member.drain();
  member.grant(0);
  member.drain();
  chatter();
  const Id unread = writer.publish("news.a", "unread").id;
  chatter();
  CHECK(rejoin() == unread);
  member.grant(1);
  CHECK(Id{member.parcels().Get(0)->first_id()} == unread);
}
