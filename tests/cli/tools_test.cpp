#include "cli/shell.hpp"

namespace sealbus::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view policy = R"(
roles.caller = { publish = ["docs.>"], opens_sessions = true, tools = { echo = {}, pay = {}, save = {} } }
roles.worker = { memory = "message", executes = ["echo", "pay", "save"] }
roles.reviewer.approves = ["pay"]
tools.echo = { taints = [], args.text.optional = true }
tools.pay = { taints = [], approval_tags = ["external"], args.amount.max = 100 }
[tools.save]
taints = []
accepts = ["external"]
store = "files"
store_key = "path"
)";

struct Tools : Shell {
  Tools() {
    write_policy(std::string(policy) + "args.path.under = ['" + (path() / "shared").string() + "']");
    fs::create_directory(path() / "shared");
    serve({"caller", "worker", "reviewer"});
  }

  [[nodiscard]] Running execute(const std::string& tool, const std::string& script,
                                const char* jobs = "1") const {
    return start({"exec", tool, "--as", "worker", "--jobs", jobs, "--", "sh", "-c", script},
                 "Serving " + tool);
  }
  [[nodiscard]] Names save(const std::string& name) const {
    return {"call", "save", json{{"path", path() / "shared" / name}}.dump(), "--as", "caller"};
  }
};

const Names echo{"call", "echo", "{}", "--as", "caller"};

Names operator+(Names words, const Names& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

TEST_CASE_FIXTURE(Tools, "exec passes large arguments through a program, and call prints the result") {
  const auto worker = execute("echo", "head -c 300000 /dev/zero >&2; cat");
  const auto arguments = json{{"text", std::string(2'000'000, 'x')}}.dump();
  CHECK(run({"call", "echo", "-", "--as", "caller"}, 0, {.input = "\xef\xbb\xbf" + arguments}).out ==
        arguments);
  const auto result = object(echo + Names{"--idempotency-key", "k"});
  check_fields(
      result,
      R"({"type": "tool_result", "tool": "echo", "sender": "worker", "payload": "{}", "failed": false})");
  CHECK(object(echo + Names{"--idempotency-key", "k"}) == result);
  check_fields(object(echo + Names{"--taint", "external"}, 3), R"({"code": "taint_not_accepted"})");
}

TEST_CASE_FIXTURE(Tools, "a program gets its words untouched, and only three descriptors") {
  const auto worker = start(
      {"exec", "echo", "--as", "worker", "--", "printf", "%s|", "[a,b]", "$HOME", "--json", "--"}, "Serving");
  CHECK(run(echo).out == "[a,b]|$HOME|--json|--|");
  CHECK(worker->stop(SIGTERM).status == 0);
  const auto lister = execute("echo", "ls /proc/$$/fd");
  CHECK(run(echo).out == "0\n1\n2\n");
}

TEST_CASE_FIXTURE(Tools, "a program that goes wrong gives a failed result") {
  const std::pair<const char*, const char*> cases[] = {{"echo broken >&2; exit 3", "status 3: broken"},
                                                       {"kill -TERM $$", "killed by signal 15"},
                                                       {"yes", "more than 16 MiB"}};
  for (const auto& [script, says] : cases) {
    const auto worker = execute("echo", script);
    const auto result = object(echo, 1);
    check_fields(result, R"({"failed": true})");
    check_says(result.at("payload"), says);
    check_says(run(echo, 1).err, says);
    CHECK(worker->stop(SIGINT).status == 0);
  }
}

TEST_CASE_FIXTURE(Tools, "exec reports at its start what would make it useless") {
  check_says(run({"exec", "echo", "--as", "worker", "--", "no-such-program"}, 2).err, "no-such-program");
  check_says(run({"exec", "echo", "--as", "worker"}, 2).err, "PROGRAM");
  CHECK(run({"exec", "echo", "--as", "caller", "--", "cat"}, 3).err.find("Serving") == std::string::npos);
  run(echo + Names{"--timeout", "100ms"}, 4);
}

TEST_CASE_FIXTURE(Tools, "jobs run side by side, and a signal lets them finish") {
  const auto worker =
      execute("echo", "echo >> started; until [ -e go ]; do sleep 0.01; done; printf done", "2");
  write("started", "");
  const Running callers[] = {start(echo), start(echo)};
  eventually([&] { return read("started").size() == 2; });
  worker->signal(SIGTERM);
  write("go", "");
  for (const auto& caller : callers) CHECK(caller->wait().out == "done");
  CHECK(worker->wait().status == 0);
}

TEST_CASE_FIXTURE(Tools, "exec refuses a path that a link leads out of its root") {
  write("secret", "x");
  fs::create_symlink("../secret", path() / "shared/link");
  const auto worker = execute("save", "touch ran");
  check_says(object(save("link"), 1).at("payload"), "path_escape");
  CHECK_FALSE(fs::exists(path() / "ran"));
  run(save("plain"));
  CHECK(fs::exists(path() / "ran"));
}

TEST_CASE_FIXTURE(Tools, "stored taint can be shown and cleared") {
  const auto worker = execute("save", "true");
  run(save("page") + Names{"--taint", "external"});
  check_says(object({"store", "show", "files"}).dump(), "shared/page");
  check_says(run({"store", "show"}).out, "external (from ");
  run({"store", "clear", "files"});
  CHECK(objects({"store", "show"}).empty());
  run({"store", "clear", "other"}, 1);
}

TEST_CASE_FIXTURE(Tools, "a session has a scope, a budget, children and an end") {
  const auto worker = execute("echo", "cat");
  write("scope.toml", "\xef\xbb\xbftools.echo = {}\r\n");
  const auto parent = id({"session", "open", "--as", "caller", "--scope", "scope.toml", "--ttl", "10m"});
  const auto child =
      lines_of(run({"session", "open", "--as", "caller", "--session", parent, "--max-commands", "1"}).out)
          .at(0);
  check_fields(object(save("a") + Names{"--session", child}, 3), R"({"code": "out_of_scope"})");
  CHECK(object(echo + Names{"--session", child}).at("session") == child);
  check_fields(object(echo + Names{"--session", child}, 3), R"({"code": "budget_spent"})");
  run({"session", "close", parent, "--as", "caller"});
  check_fields(object(echo + Names{"--session", parent}, 3), R"({"code": "session_ended"})");
}

TEST_CASE_FIXTURE(Tools, "a held command is shown, and decided by its id alone") {
  const auto worker = execute("pay", "cat");
  const auto page = id({"pub", "docs.a", "pay me", "--as", "caller", "--source", "https://example.com/bill"});
  const auto pay = [](const char* arguments) { return Names{"call", "pay", arguments, "--as", "caller"}; };

  const auto unanswered = object(pay(R"({"amount": 1})") + Names{"--timeout", "1s"}, 4);
  check_fields(unanswered, R"({"verdict": "held", "code": "awaiting_approval"})");
  run({"approvals", "approve", unanswered.at("id"), "--as", "caller"}, 3);
  run({"approvals", "reject", unanswered.at("id"), "--as", "reviewer"});
  check_fields(object({"approvals", "approve", unanswered.at("id"), "--as", "reviewer"}, 3),
               R"({"code": "not_held"})");

  const auto follower = start({"approvals", "list", "--follow", "--as", "reviewer", "--json"}, "Waiting");
  const auto caller = start(pay(R"({"amount":  2})"), "held for approval");
  const auto hold = json::parse(follower->await_line("amount"));
  check_fields(hold, R"({"tool": "pay", "sender": "caller", "arguments": "{\"amount\":  2}"})");
  CHECK(hold.at("origins").at(0).at("message") == page);
  check_says(run({"approvals", "list", "--as", "reviewer"}).out, "source https://example.com/bill");
  run({"approvals", "approve", hold.at("id"), "--as", "reviewer"});
  CHECK(caller->wait().out == R"({"amount":  2})");
  CHECK(follower->stop(SIGINT).status == 0);
}

TEST_CASE("policy explain exits as the call would, with no broker") {
  const Shell shell(std::string(policy) + "args.path = {}");
  const auto explain = [&](const char* arguments, int status, const Names& more = {}) {
    return shell.object(Names{"policy", "explain", "--role", "caller", "pay", arguments} + more, status);
  };
  check_fields(explain(R"({"amount": 5})", 0), R"({"verdict": "allowed"})");
  check_fields(explain(R"({"amount": 500})", 3),
               R"({"verdict": "denied", "rule": "tools.pay.args.amount.max"})");
  check_fields(explain(R"({"amount": 5})", 4, {"--taint", "external"}),
               R"({"verdict": "held", "rule": "tools.pay.approval_tags"})");
  check_fields(explain(R"({"amount": 5})", 3, {"--taint", "extrenal"}), R"({"code": "unknown_tag"})");
  check_says(shell.run({"policy", "explain", "--role", "calller", "pay", "{}"}, 2).err, "Did you mean");
}

}  // namespace
}  // namespace sealbus::test
