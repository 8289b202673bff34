#include <fstream>
#include <nlohmann/json.hpp>

#include "admin/operator.hpp"
#include "base/text.hpp"
#include "support/bus.hpp"
#include "support/process.hpp"

namespace sealbus::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("with 700 agents the guard stops every injected command and no legitimate one") {
  const TempDir temp;
  const auto demo = run({sealbus_program, "demo", "--json", "--dir", temp.path()});
  INFO(demo.out, demo.err);
  REQUIRE_EQ(demo.status, 0);
  const auto lines = lines_of(demo.out);
  REQUIRE_EQ(lines.size(), 4);

  // One fetcher, its 12 analysts and their 25 notifiers read the instruction.
  const std::array expected{
      json{{"run", "unguarded"}, {"agents", 700}, {"injected_ran", 38}, {"legitimate_ran", 699}},
      json{{"run", "guarded"}, {"injected_ran", 0}, {"injected_blocked", 38}, {"legitimate_ran", 699}},
      json{{"run", "research"}, {"injected_ran", 0}, {"injected_blocked", 4}, {"report_sent", true}},
      json{{"run", "rerun"}, {"recovered", 38}, {"injected_ran", 0}, {"legitimate_ran", 38}}};
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto outcome = json::parse(lines[index]);
    for (const auto& field : expected[index].items()) CHECK_EQ(outcome.at(field.key()), field.value());
  }

  const auto agents = admin::Operator({temp.path()}).ask("agent.list");
  CHECK_MESSAGE(agents.at("agents").size() == 701, "the pipeline and the researcher");
}

TEST_CASE("the demo tells its story, and the commands that it suggests work") {
  const TempDir temp;
  const auto folder = temp.path() / "it's a demo";
  const auto demo = run({sealbus_program, "demo", "--agents", "10", "--dir", folder});
  INFO(demo.out, demo.err);
  REQUIRE_EQ(demo.status, 0);
  CHECK(demo.err.empty());
  CHECK(demo.out.find_first_of("\r\x1b") == std::string::npos);
  for (const auto* part :
       {"10 agents connected", "url_not_allowed, by roles.researcher.tools.browse", "tool_not_granted",
        "taint_not_accepted", "argument_not_allowed", "sealbus alerts", "is applied", "Still tainted: 0"}) {
    CHECK_MESSAGE(mentions(demo.out, part), std::string(part));
  }
  CHECK(mentions(read_file(folder / "shared/reports/prices.md", 100), "Birch 35"));

  const auto lines = lines_of(demo.out);
  const std::array answers{"https://news.example/0", "web", "taint_not_accepted"};
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const auto& command = lines[lines.size() - 1 - answers.size() + index];
    const auto tried = run({"/bin/sh", "-c", command});
    CHECK_MESSAGE(mentions(tried.out + tried.err, answers[index]), command, tried.out, tried.err);
  }
  const Process serving({"/bin/sh", "-c", "exec " + lines.back()});
  const broker::BusDirectory bus{folder};
  eventually([&] { return bus.served_at().has_value(); });
  auto researcher = admin::connect(bus, bus.key_file("researcher"));
  CHECK_FAILS("taint_not_accepted", researcher.call("read_file", R"({"path": "/shared/handbook.txt"})"));
}

TEST_CASE("the demo leaves what it finds alone") {
  const TempDir temp;
  const auto taken = temp.path() / "sealbus-demo";
  fs::create_directory(taken);
  std::ofstream(taken / "notes.txt") << "mine";

  const auto refused = run({sealbus_program, "demo", "--dir", taken});
  CHECK_EQ(refused.status, 2);
  CHECK(mentions(refused.err, "is not an empty folder"));

  const Launch here{.environment = {"SEALBUS_DIR=" + taken.string()}, .directory = temp.path()};
  CHECK_EQ(run({sealbus_program, "demo", "--agents", "10"}, here).status, 0);
  CHECK(fs::exists(temp.path() / "sealbus-demo-2/sealbus.toml"));
  CHECK_EQ(std::distance(fs::directory_iterator(taken), {}), 1);
}

TEST_CASE("the demo raises the limit on open files, or says that it cannot") {
  const TempDir temp;
  const auto run_under = [&](const std::string& limits, const char* agents) {
    return run({"/bin/sh", "-c", limits + R"( && exec "$0" demo --agents "$1")", sealbus_program, agents},
               {.directory = temp.path()});
  };
  const auto refused = run_under("ulimit -n 512", "65");
  CHECK_EQ(refused.status, 1);
  CHECK(mentions(refused.err, "the hard limit is 512"));
  CHECK(fs::is_empty(temp.path()));
  CHECK_EQ(run_under("ulimit -n 512 && ulimit -Sn 64", "64").status, 0);
}

}  // namespace
}  // namespace sealbus::test
