// The last of the disk is shared out. The real core is told how much is free.
#include "core/core.hpp"
#include "limits/support.hpp"
#include "store/database.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

struct Disk {
  struct Writer {
    identity::KeyFile key;
    core::LinkId link;
    Id stream = Id::none;
    std::uint64_t counter = 0;
  };

  Disk() {
    bus.stop();
    database.emplace(bus.directory().data() / "db");
    storage = database->writer();
    state.emplace(*storage);
    restart();
  }

  void restart() {
    core.emplace(*state, identity::load_key_file(bus.directory().key_file("broker")),
                 std::string(limited_roles), wall_clock());
    core->set_free_disk(free);
  }

  void tell(Writer& writer, const wire::Buffer& frame, std::span<const Digest> digests = {}) {
    const wire::Buffer aligned{std::string(frame.bytes())};
    core->receive({writer.link, writer.key.key.id()}, *wire::read_request(aligned), digests, wall_clock());
  }

  /// The kind of the answer, or its code if it is a Refusal.
  std::string ask(Writer& writer, const wire::Buffer& frame, std::span<const Digest> digests = {}) {
    core->outbox().clear();
    tell(writer, frame, digests);
    const auto& answer = core->outbox().at(0).frame.root<fb::Response>();
    if (const auto* welcome = answer.body_as_Welcome()) writer.stream = Id{welcome->stream()};
    const auto* refusal = answer.body_as_Refusal();
    return refusal != nullptr ? refusal->denial()->code()->str() : EnumNameResponseBody(answer.body_type());
  }

  std::string hello(Writer& writer) {
    wire::Builder builder;
    return ask(writer,
               wire::request(builder, fb::CreateHello(builder, wire::protocol_version, raw(writer.stream))));
  }

  /// Sends one message, and notes in `sent` what it became.
  std::string send(Writer& writer, const wire::Draft& draft, std::string_view body) {
    wire::Builder header;
    wire::BatchBuilder tree(writer.stream, writer.counter);
    tree.add(wire::write_header(header, draft), "sixteen of salt.", body);
    wire::Builder builder;
    const auto seal = tree.seal(writer.key.bus.id, writer.key.name, writer.key.key);
    sent = {state->log.next(), tree.digests()[0]};
    auto outcome = ask(writer, wire::request(builder, tree.pack(builder, seal)), tree.digests());
    if (outcome == "Receipts") {
      ++writer.counter;
      core->set_free_disk(free -= body.size() + 2 * limits::kib);
    }
    return outcome;
  }

  /// Publishes a mebibyte at a time until it is refused, and returns how many it got in.
  std::size_t flood(Writer& writer, std::size_t most = 100) {
    REQUIRE(hello(writer) == "Welcome");
    for (std::size_t count = 0; count < most; ++count) {
      const auto outcome = send(writer, {.subject = "news.a"}, payload);
      if (outcome == "disk_full") return count;
      REQUIRE(outcome == "Receipts");
    }
    return most;
  }

  void serve(Writer& writer, const char* tool) {
    REQUIRE(hello(writer) == "Welcome");
    wire::Builder subscribe;
    REQUIRE(ask(writer, wire::request(subscribe, fb::CreateSubscribeDirect(subscribe, 1, nullptr, tool))) ==
            "Subscribed");
    wire::Builder flow;
    tell(writer, wire::request(flow, fb::CreateFlow(flow, 1, 100, limits::mib)));
  }

  Limited bus{""};
  Writer hog{identity::load_key_file(bus.add("hog")), core::LinkId{1}};
  Writer modest{identity::load_key_file(bus.add("modest", "hog")), core::LinkId{2}};
  Writer worker{identity::load_key_file(bus.add("worker")), core::LinkId{3}};
  Ref sent;
  std::string payload = std::string(limits::mib, 'x');
  std::uint64_t free = limits::free_disk_bytes + 16 * limits::mib;
  std::optional<store::Database> database;
  std::unique_ptr<store::Transaction> storage;
  std::optional<state::State> state;
  std::optional<core::Core> core;
};

}  // namespace

TEST_CASE_FIXTURE(Disk,
                  "a flood takes half of what is left, a restart gives it no more, and freed space does") {
  CHECK(flood(hog) == 8);
  restart();
  CHECK(flood(hog) == 0);
  CHECK(flood(modest) == 4);
  core->set_free_disk(free += 12 * limits::mib);
  CHECK(flood(hog) >= 7);
}

TEST_CASE_FIXTURE(Disk, "nothing is counted while there is more than the reserve") {
  core->set_free_disk(free = limits::PerBus{}.disk_reserve + 64 * limits::mib);
  CHECK(flood(hog, 12) == 12);
  core->set_free_disk(free = limits::free_disk_bytes + 16 * limits::mib);
  CHECK(flood(hog) == 8);
}

TEST_CASE_FIXTURE(Disk, "an agent that has taken twice what is left is shut out, and the others are not") {
  flood(hog);
  core->set_free_disk(3 * limits::mib);
  CHECK(hello(hog) == "disk_full");
  CHECK(hello(modest) == "Welcome");
}

TEST_CASE_FIXTURE(Disk, "large results use up their caller's share, not their executor's") {
  serve(worker, "work");
  REQUIRE(hello(hog) == "Welcome");
  std::size_t calls = 0;
  for (; calls < 14 && send(hog,
                            {.type = Type::system_command,
                            .subject = "work",
                            .deadline = wall_clock() + std::chrono::hours(1)},
                            "{}") == "Receipts";
       ++calls) {
    const Ref command = sent;
    core->advance(wall_clock());
    REQUIRE(send(worker,
                 {.type = Type::tool_result, .subject = "work", .parents = {&command, 1}, .is_reply = true},
                 payload) == "Receipts");
  }
  CHECK(calls == 8);
  CHECK(hello(worker) == "Welcome");
}
