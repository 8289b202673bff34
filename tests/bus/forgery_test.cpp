#include <random>

#include "base/limits.hpp"
#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

struct Forgery : News {
  Forgery() { REQUIRE(rogue.hello() == "Welcome"); }

  /// What the broker says to a frame. The connection is greeted again afterwards.
  std::string answer_to(std::string_view frame) {
    rogue.send(frame);
    auto outcome = rogue.outcome();
    REQUIRE(rogue.hello() == "Welcome");
    return outcome;
  }

  std::filesystem::path rogue_key = bus.add("rogue", "writer");
  RawClient rogue{rogue_key};
};

}  // namespace

TEST_CASE_FIXTURE(Forgery, "a changed byte in any signed field is refused") {
  rogue.submit(rogue.signed_frame(rogue.tree(0, "news.a", {"first"})));
  const auto frame = rogue.signed_frame(rogue.tree(1, "news.a", {"second", "third"}));
  const auto fields = signed_fields(*flatbuffers::GetRoot<fb::Request>(frame.data())->body_as_Batch());
  sweep(frame, fields, [&](const std::string& changed) {
    const auto code = answer_to(changed);
    CHECK_MESSAGE((code == "bad_signature" || code == "malformed" || code == "invalid_input"), code);
  });
  rogue.submit(frame);
  CHECK(history() == Names{"first", "second", "third"});
}

TEST_CASE_FIXTURE(Forgery, "a seal must fit its connection and its bus") {
  const auto honest = rogue.key;
  const auto tree = rogue.tree(0, "news.a", {"forged"});
  const auto answer_as = [&](const identity::KeyFile& signer) {
    rogue.key = signer;
    return answer_to(rogue.signed_frame(tree));
  };
  auto other_bus = honest.bus;
  other_bus.id[0] ^= 1;
  CHECK(answer_as({"writer", honest.key, honest.bus}) == "wrong_sender");
  CHECK(answer_as({"broker", honest.key, honest.bus}) == "wrong_sender");
  CHECK(answer_as(identity::load_key_file(bus.add("writer"))) == "bad_signature");
  CHECK(answer_as({"rogue", identity::SecretKey::generate(), honest.bus}) == "bad_signature");
  CHECK(answer_as({"rogue", honest.key, other_bus}) == "bad_signature");
  CHECK(history().empty());
}

TEST_CASE_FIXTURE(Forgery, "a replay gets the first receipt and is not delivered again") {
  const auto frame = rogue.signed_frame(rogue.tree(0, "news.a", {"once", "only"}));
  const Id first = rogue.submit(frame);
  const auto receipt = rogue.last_frame();
  rogue.submit(rogue.signed_frame(rogue.tree(2, "news.a", {"later"})));
  CHECK(rogue.submit(frame) == first);

  for (const bool restart : {false, true}) {
    if (restart) bus.restart();
    RawClient again(rogue_key);
    REQUIRE(again.hello() == "Welcome");
    again.send(frame);
    CHECK(again.outcome() == "unknown_stream");
    again.stream = rogue.stream;
    REQUIRE(again.hello() == "Welcome");
    CHECK(again.submit(frame) == first);
    CHECK(again.last_frame() == receipt);
  }
  CHECK(history() == Names{"once", "only", "later"});
}

TEST_CASE_FIXTURE(Forgery, "a counter is used once, and in order") {
  rogue.submit(rogue.signed_frame(rogue.tree(0, "news.a", {"a", "b"})));
  const auto answer = [&](std::uint64_t counter, const Names& payloads) {
    return answer_to(rogue.signed_frame(rogue.tree(counter, "news.a", payloads)));
  };
  CHECK(answer(0, {"a", "c"}) == "counter_reused");
  CHECK(answer(0, {"a"}) == "counter_reused");
  CHECK(answer(1, {"b"}) == "counter_reused");
  CHECK(answer(0, {"a", "b", "c"}) == "counter_reused");
  CHECK(answer(3, {"c"}) == "counter_gap");
  CHECK(answer(UINT64_MAX, {"c", "d"}) == "counter_gap");
  CHECK(history() == Names{"a", "b"});
}

TEST_CASE_FIXTURE(Forgery, "Hello needs the right version and a stream of one's own") {
  RawClient thief(bus.add("writer"));
  thief.send(thief.signed_frame(thief.tree(0, "news.a", {"early"})));
  CHECK(thief.outcome() == "not_connected");
  CHECK(thief.hello(wire::protocol_version + 1) == "unsupported_version");
  for (const Id stream : {rogue.stream, rogue.stream + 1, Id{1000}, Id{UINT64_MAX}}) {
    thief.stream = stream;
    CHECK(thief.hello() == "unknown_stream");
  }
  CHECK(history().empty());
}

TEST_CASE_FIXTURE(Forgery, "garbage, multipart and oversized frames are refused and cost nothing") {
  const auto frame = rogue.signed_frame(rogue.tree(0, "news.a", {"kept"}));
  for (const auto& garbage : Names{"", "x", "GET / HTTP/1.1\r\n\r\n", std::string(64, '\0'),
                                   std::string(64, '\xff'), frame.substr(0, frame.size() / 2),
                                   rogue.signed_frame(rogue.tree(0, "news.a", numbered(1001)))}) {
    CHECK(answer_to(garbage) == "malformed");
  }
  rogue.send(frame, /*more=*/true);
  CHECK(answer_to(frame) == "malformed");
  CHECK(answer_to(rogue.signed_frame(rogue.tree(0, "news.*", {"wild"}))) == "invalid_input");
  const std::string too_large(limits::payload_bytes + 1, 'x');
  CHECK(answer_to(rogue.signed_frame(rogue.tree(0, "news.a", {too_large}))) == "too_large");

  RawClient flooder(rogue_key);
  flooder.send(std::string(limits::frame_bytes + 1, 'x'));
  flooder.await_disconnect();

  rogue.submit(frame);
  CHECK(history() == Names{"kept"});
}

TEST_CASE_FIXTURE(Forgery, "no damage to a frame upsets the broker or changes a message") {
  wire::Builder subscribe;
  wire::Builder flow;
  const std::vector<fb::Run> runs{{1, UINT64_MAX}, {9, 3}};
  const auto batch = rogue.signed_frame(rogue.tree(0, "news.a", {"whole"}));
  const Names frames{
      batch,
      std::string(wire::request(subscribe, fb::CreateSubscribeDirect(subscribe, 1, "news.*", nullptr, "g", 1,
                                                                     &runs, &runs))
                      .bytes()),
      std::string(wire::request(flow, fb::CreateFlowDirect(flow, 1, 9, 999, &runs, &runs)).bytes())};
  rogue.submit(batch);

  RawClient damaged(bus.add("reader"));
  REQUIRE(damaged.hello() == "Welcome");
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    auto& client = round % frames.size() == 0 ? rogue : damaged;
    auto frame = frames[round % frames.size()];
    frame[random() % frame.size()] = static_cast<char>(random());
    client.send(frame);
    wire::Builder hello;
    client.send(hello, fb::CreateHello(hello, wire::protocol_version, raw(client.stream)));
    while (client.outcome() != "Welcome") continue;
  }
  CHECK(history() == Names{"whole"});
}
