#include "support/bus.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

constexpr std::string_view basic_policy = R"(
[roles.writer]
publish = ["news.>"]
tools.echo = {}
[roles.reader]
subscribe = ["news.>"]
[roles.worker]
memory = "message"
executes = ["echo"]
[tools.echo]
taints = []
args.text = {}
)";

}  // namespace

TEST_CASE("a message arrives with all that its sender signed") {
  Bus bus(basic_policy);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  auto news = reader.subscribe("news.*");

  const auto first = writer.publish("news.a", "");
  const std::string payload("any\0bytes\xff", 10);
  const auto second =
      writer.publish("news.b", payload, {.parents = {first}, .source = "https://example.com/"});

  CHECK(take(news).payload.empty());
  const auto message = take(news);
  CHECK(message.id == second.id);
  CHECK(message.digest == second.digest);
  CHECK(message.sender == "writer");
  CHECK(message.topic == "news.b");
  CHECK(message.payload == payload);
  CHECK(message.parents == std::vector{first.id});
  CHECK(message.source == "https://example.com/");
  CHECK(message.taint == Names{"external"});
}

TEST_CASE("pipelined messages arrive once and in order, across a restart") {
  Bus bus(basic_policy);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  auto news = reader.subscribe("news.even");

  constexpr int count = 20'000;
  for (int number = 0; number < count; ++number) {
    writer.publish_async(number % 2 == 0 ? "news.even" : "news.odd", std::to_string(number));
    if (number == count / 2) {
      REQUIRE(take(news).payload == "0");
      bus.restart();
    }
  }
  writer.flush();
  writer.publish("news.even", "last");
  int expected = 2;
  for (auto message = take(news); message.payload != "last"; message = take(news), expected += 2) {
    REQUIRE(message.payload == std::to_string(expected));
  }
  CHECK(expected == count);
}

TEST_CASE("a request gets its reply, and a command its result") {
  Bus bus(basic_policy);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  CHECK_FAILS("no_responders", writer.request("news.ask", "anyone?"));

  auto questions = reader.subscribe("news.ask");
  const std::jthread responder([&] { reader.reply(take(questions), "yes"); });
  CHECK(writer.request("news.ask", "anyone?").payload == "yes");

  const Executor echo(bus.connect("worker"), "echo",
                      [](const Command& command) { return command.arguments; });
  const auto result = writer.call("echo", R"({"text":"hi"})");
  CHECK(result.type == Type::tool_result);
  CHECK(result.payload == R"({"text":"hi"})");
}
