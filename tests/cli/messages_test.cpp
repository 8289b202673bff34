#include <pty.h>
#include <unistd.h>

#include "base/limits.hpp"
#include "cli/shell.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.writer = { publish = ["docs.>"], subscribe = ["docs.>"], types = ["agent_result", "user_request"] }
roles.reader = { publish = ["notes.>"], subscribe = ["docs.>", "notes.>"] }
roles.planner = { publish = ["notes.>"], subscribe = ["docs.>"], withhold = ["external"] }
)";

struct Messaging : Shell {
  Messaging() : Shell(policy) { serve({"writer", "reader"}); }

  std::vector<json> history(std::size_t count, const std::string& agent = "reader") const {
    return objects({"sub", "docs.>", "--as", agent, "--from", "start", "--count", std::to_string(count)});
  }
};

std::pair<File, File> make_pipe() {
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
  return {File(ends[0]), File(ends[1])};
}

const Names publish_lines{"pub", "docs.a", "-", "--lines", "--as", "writer"};

TEST_CASE_FIXTURE(Messaging, "receipts and messages have the documented fields") {
  const auto first = id({"pub", "docs.a", "[a,b]", "--as", "writer"});
  const auto receipt = object({"pub", "docs.b", "-", "--as", "writer", "--parent", first, "--attach", first,
                               "--type", "user_request", "--source", "https://example.com/"},
                              0, {.input = std::string("\xff\0\n", 3)});
  const auto shared =
      R"({"sender": "writer", "type": "user_request", "topic": "docs.b", "taint": ["external"],
                          "source": "https://example.com/", "parents": [")" +
      first + "\"]}";
  check_fields(receipt, shared);
  const auto messages = history(2);
  check_fields(messages.at(0), R"({"payload": "[a,b]", "taint": [], "parents": [], "source": null})");
  check_fields(messages.at(1), shared);
  check_fields(messages.at(1), R"j({"payload_base64": "/wAK", "payload": "(absent)"})j");
  CHECK(messages.at(1).at("id") == receipt.at("id"));
  CHECK(messages.at(1).at("attachments").at(0) == messages.at(0));

  run({"agent", "add", "planner", "--role", "planner"});
  const auto reference = history(2, "planner").at(1);
  check_fields(reference,
               R"j({"withheld": true, "size": 3, "payload": "(absent)", "payload_base64": "(absent)",
                               "source": "(absent)"})j");
  CHECK(reference.at("digest").get<std::string>().size() == 64);
}

TEST_CASE_FIXTURE(Messaging, "a payload may look like a command, an option or nothing") {
  const Names odd{"status", "", "{}", "--json", "-5", "++"};
  for (const auto& payload : odd)
    check_says(run({"pub", "--as", "writer", "--", "docs.a", payload}).out, "sent ");
  CHECK(payloads(history(odd.size())) == odd);
}

TEST_CASE_FIXTURE(Messaging, "a denial is one object, or readable lines on standard error") {
  const auto denial = object({"pub", "other", "x", "--as", "writer"}, 3);
  check_fields(denial,
               R"({"verdict": "denied", "code": "topic_not_granted", "rule": "roles.writer.publish"})");
  for (const char* field : {"id", "reason", "remedy"})
    CHECK_FALSE(denial.at(field).get<std::string>().empty());
  const auto shown = run({"pub", "other", "x", "--as", "writer"}, 3);
  CHECK(shown.out.empty());
  check_says(shown.err, "sealbus trace ");
  check_fields(object({"pub", "docs.a", "x", "--as", "writer", "--type", "system_command"}, 3),
               R"({"code": "type_not_granted"})");
}

TEST_CASE_FIXTURE(Messaging, "pub --lines reads files as people save them, in order") {
  Names expected{"first", "", "caf\xc3\xa9"};
  std::string input =
      "\xef\xbb\xbf"
      "first\r\n\r\ncaf\xc3\xa9";
  while (expected.size() < 3000)
    input += '\n' + expected.emplace_back(std::string(60, 'x') + std::to_string(expected.size()));
  CHECK(objects(publish_lines, 0, {.input = input}).size() == expected.size());
  CHECK(payloads(history(expected.size())) == expected);
  check_says(run(publish_lines, 2,
                 {.input = std::string("\xff\xfe"
                                       "a\0",
                                       4)})
                 .err,
             "UTF-16");

  const auto denials = objects({"pub", "other", "--lines", "--as", "writer"}, 3, {.input = "a\nb\n"});
  REQUIRE(denials.size() == 2);
  check_says(denials[1].at("reason"), "Line 2: ");
}

TEST_CASE_FIXTURE(Messaging, "lines that come slowly are passed on at once") {
  const auto reader = start({"sub", "docs.>", "--as", "reader"}, "Subscribed to docs.>");
  const auto [from, to] = make_pipe();
  const auto writer = start(publish_lines, {}, {.input_from = from.descriptor()});
  to.write("one\ntw");
  writer->await_line("sent ");
  reader->await_line("writer docs.a [] one");
  to.write("o\n");
  reader->await_line("writer docs.a [] two");
  CHECK(reader->stop(SIGINT).status == 0);
}

TEST_CASE_FIXTURE(Messaging, "endless input is refused, and the lines before it are kept") {
  const File zeros(::open("/dev/zero", O_RDONLY | O_CLOEXEC));
  const Launch endless{.input_from = zeros.descriptor()};
  const auto* const too_large = R"j({"code": "too_large", "verdict": "(absent)"})j";
  check_fields(object({"pub", "docs.a", "-", "--as", "writer"}, 2, endless), too_large);
  check_fields(object(publish_lines, 2, endless), too_large);

  const auto results =
      objects(publish_lines, 2, {.input = "kept\n" + std::string(limits::payload_bytes + 1, 'x')});
  check_says(results.at(1).at("reason"), "Line 2 ");
  CHECK(history(1).at(0).at("id") == results.at(0).at("id"));
}

TEST_CASE_FIXTURE(Messaging, "sub exits 4 only if it is left wanting") {
  Names words{"sub", "docs.>", "--as", "reader", "--from", "start", "--timeout", "100ms"};
  CHECK(objects(words, 4).empty());
  run(publish_lines, 0, {.input = "a\nb\n"});
  words.back() = "1s";
  CHECK(objects(words, 0).size() == 2);
  words.insert(words.end(), {"--count", "3"});
  CHECK(objects(words, 4).size() == 2);
}

TEST_CASE_FIXTURE(Messaging, "what sub cannot write stays in its group, however often that happens") {
  run(publish_lines, 0, {.input = "a\nb\nc\n"});
  const auto take = [](const char* count) {
    return Names{"sub",    "docs.>", "--as",      "reader", "--group", "g",
                 "--from", "start",  "--timeout", "10s",    "--count", count};
  };
  const File full(::open("/dev/full", O_WRONLY | O_CLOEXEC));
  const File unread = std::move(make_pipe().second);
  for (int round = 0; round < 4; ++round) {
    check_says(run(take("3"), 1, {.output_to = full.descriptor()}).err, "No space left");
    check_says(run(take("3"), 1, {.output_to = unread.descriptor()}).err, "Broken pipe");
  }
  CHECK(payloads(objects(take("1"))) == Names{"a"});
  CHECK(payloads(objects(take("2"))) == Names{"b", "c"});
}

TEST_CASE_FIXTURE(Messaging, "a request gets its reply, a timeout, or word that nobody listens") {
  check_fields(object({"request", "docs.q", "?", "--as", "writer"}, 1), R"({"code": "no_responders"})");
  const auto listener = start({"sub", "docs.q", "--as", "reader", "--json"}, "Subscribed");
  run({"request", "docs.q", "ignored", "--as", "writer", "--timeout", "100ms"}, 4);

  const auto asker = start({"request", "docs.q", "ping", "--as", "writer"});
  const auto request = json::parse(listener->await_line("ping"));
  check_fields(request, R"({"expects_reply": true})");
  CHECK(object({"reply", request.at("id"), "po\tng", "--as", "reader"}).at("parents") ==
        json::array({request.at("id")}));
  CHECK(asker->wait().out == "po\tng");
}

TEST_CASE_FIXTURE(Messaging, "a hostile payload stays text on a terminal") {
  const std::string hostile =
      "\x1b]0;title\x07\r\x7f\xc2\x9b"
      "2J\xe2\x80\xae\xf3\xa0\x81\x81\"\\ \xe6\x97\xa5 end";
  const auto on_terminal = [&](const Names& words) {
    int screen = 0;
    int terminal = 0;
    REQUIRE(::openpty(&screen, &terminal, nullptr, nullptr, nullptr) == 0);
    const File ends[] = {File(screen), File(terminal)};
    run(words, 0, {.output_to = terminal});
    std::string shown;
    for (char byte = 0; ::read(screen, &byte, 1) == 1 && byte != '\n';) shown += byte;
    shown.pop_back();
    CHECK(shown.find_first_of("\x1b\x07\r\x7f\x9b\xae\xf3") == std::string::npos);
    check_says(shown, "\xe6\x97\xa5 end");
    return shown;
  };
  run({"pub", "docs.a", hostile, "--as", "writer"});
  Names read{"sub", "docs.>", "--as", "reader", "--from", "start", "--count", "1"};
  check_says(on_terminal(read), "\\x1b]0;title");
  read.emplace_back("--json");
  CHECK(json::parse(on_terminal(read)).at("payload") == hostile);

  const auto listener = start({"sub", "docs.q", "--as", "reader", "--json"}, "Subscribed");
  const std::jthread answering([&] {
    run({"reply", json::parse(listener->await_line("ping")).at("id"), hostile, "--as", "reader"});
  });
  on_terminal({"request", "docs.q", "ping", "--as", "writer"});
}

}  // namespace
}  // namespace sealbus::test
