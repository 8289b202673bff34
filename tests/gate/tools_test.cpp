#include "support.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.agent.tools = {write = {}, read = {}, search = {}, browse = {}}
roles.newcomer = {observe = true, tools.write = {}}
roles.reviewer.approves = ["write"]
roles.worker = {memory = "message", executes = ["write", "read", "search", "browse"]}
tools.read = {taints = [], store = "files", store_key = "path", args.path.under = ["/"]}
tools.search = {taints = [], store = "files", accepts = ["internal"]}
tools.browse = {taints = ["web"], source_arg = "url", args.url.domains = ["*.example.com"]}
[tools.write]
taints = []
store = "files"
store_key = "path"
accepts_when = [{tags = ["web"], args.path.under = ["/files/drafts"]}]
args.path.under = ["/files"]
args.mode = {approval = ["replace"], optional = true}
)";

std::string path(const std::string& text) { return object({{"path", text}}); }
const SendOptions from_web{.tags = {"web"}};

struct Fixture {
  Bus bus{policy};
  Client agent = bus.connect("agent");
  Tool write{bus, "write"};
};

TEST_CASE_FIXTURE(Fixture, "accepts_when admits a tainted command under its tighter root") {
  agent.call("write", path("/files/final"));
  CHECK_FAILS("taint_not_accepted", agent.call("write", path("/files/final"), from_web));
  agent.call("write", path("/files/drafts/a"));
  const auto ran = write.ran();
  REQUIRE(ran.size() == 2);
  CHECK(ran[0].paths == std::vector<PathGrant>{{"path", "/files/final", "/files", true}});
  CHECK(ran[1].paths == std::vector<PathGrant>{{"path", "/files/drafts/a", "/files/drafts", true},
                                               {"path", "/files/drafts/a", "/files", true}});
}

TEST_CASE_FIXTURE(Fixture, "taint written to a store comes back when it is read") {
  const Tool read(bus, "read");
  const Tool search(bus, "search");
  int readers = 0;
  const auto taint_from = [&](std::string_view tool, const std::string& arguments) {
    return bus.connect("reader" + std::to_string(++readers), "agent").call(tool, arguments).taint;
  };
  CHECK_FAILS("taint_not_accepted", agent.call("write", path("/files/final"), from_web));
  agent.call("write", path("/files/drafts/a"));
  bus.restart();

  for (const auto* same :
       {"/files/drafts/a", "//files/./drafts/a/", "/files/drafts", "/", "/files/drafts/a/b"}) {
    INFO(same);
    CHECK(taint_from("read", path(same)) == Names{"web"});
  }
  CHECK(taint_from("read", path("/files/drafts/ab")) == clean);
  CHECK(taint_from("read", path("/files/final")) == clean);
  CHECK(taint_from("search", "{}") == Names{"web"});

  bus.connect("insider", "agent").call("search", "{}", {.tags = {"internal"}});
  CHECK(taint_from("read", path("/files/final")) == Names{"internal"});

  CHECK_FAILS("operator_only", agent.control("store.clear", R"({"store":"files"})"));
  CHECK_FAILS("not_found", order(bus, "store.clear", R"({"store":"file"})"));
  order(bus, "store.clear", R"({"store":"files"})");
  CHECK(taint_from("read", path("/files/drafts/a")) == clean);
  bus.restart();
  CHECK(taint_from("search", "{}") == clean);
}

TEST_CASE_FIXTURE(Fixture, "a redirect is judged, and the answer is recorded") {
  auto worker = bus.connect("worker");
  const Tool browse(bus, "browse", [&](const Command& command) {
    CHECK(worker.may_follow(command, "https://b.example.com/"));
    CHECK_FALSE(worker.may_follow(command, "https://elsewhere.test/"));
    CHECK_FALSE(agent.may_follow(command, "https://c.example.com/"));
    return "page";
  });
  agent.call("browse", object({{"url", "https://a.example.com/"}}));
  CHECK_FALSE(worker.may_follow(browse.ran().at(0), "https://d.example.com/"));

  Names answers;
  for (const auto& record : read_log(bus)) {
    if (record.subject == "redirect") answers.push_back(record.payload + record.why.code);
  }
  CHECK(answers == Names{R"({"url":"https://b.example.com/"})",
                         R"({"url":"https://elsewhere.test/"}url_not_allowed)",
                         R"({"url":"https://c.example.com/"}not_executor)",
                         R"({"url":"https://d.example.com/"}not_executor)"});
  bus.start();
}

TEST_CASE_FIXTURE(Fixture, "a role that observes is let through, and what it would be denied is recorded") {
  auto newcomer = bus.connect("newcomer");
  CHECK(has(order(bus, "status"), R"("observing":["newcomer"])"));
  newcomer.call("write", path("/files/a"));
  newcomer.call("write", path("/private/b"));
  CHECK(newcomer.call("write", path("/files/a"), from_web).taint == Names{"web"});
  CHECK_FAILS("invalid_arguments", newcomer.call("write", "[]"));
  CHECK_FAILS("tool_not_granted", newcomer.call("read", path("/files/a")));
  held_call(newcomer, "write", object({{"path", "/private/b"}, {"mode", "replace"}}));
  CHECK(has(bus.connect("reviewer").holds().at(0).reason, "would deny it as path_not_allowed"));
  CHECK(write.runs() == 3);

  Names objections;
  for (const auto& record : read_log(bus)) {
    if (record.verdict == "observed") objections.push_back(record.why.code);
    CHECK_FALSE(has(record.why.reason + record.why.remedy, "private"));
  }
  CHECK(objections == Names{"path_not_allowed", "taint_not_accepted"});
  bus.start();
}

TEST_CASE("a link inside the root does not give tainted data a clean name") {
  const TempDir temp;
  const std::string root = temp.path();
  std::filesystem::create_directory(root + "/drafts");
  std::filesystem::create_symlink("drafts", root + "/latest");
  Bus bus("roles.agent.tools.file = {}\nroles.confined.tools.file.args.path.under = ['" + root +
          "/latest']\n"
          "roles.worker = {memory = 'message', executes = ['file']}\n"
          "[tools.file]\ntaints = []\naccepts = ['web']\nstore = 's'\nstore_key = 'path'\n"
          "args.path.under = ['" +
          root + "']");
  const Tool file(bus, "file",
                  [](const Command& command) { return command.open("path", O_RDWR | O_CREAT).read(); });
  CHECK_FALSE(bus.connect("writer", "agent").call("file", path(root + "/drafts/n"), from_web).failed);
  for (const auto* role : {"agent", "confined"}) {
    const auto result = bus.connect(role).call("file", path(root + "/latest/n"));
    CHECK(result.failed);
    CHECK(has(result.payload, "store's key"));
  }
}

}  // namespace
}  // namespace sealbus::test
