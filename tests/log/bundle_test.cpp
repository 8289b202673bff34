#include "audit/verify/bundle.hpp"

#include <sstream>

#include "admin/operator.hpp"
#include "cli/shell.hpp"
#include "log/depot.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE("a stranger verifies a bundle with the bus's card alone") {
  Shell shell(depot_policy);
  shell.serve({"writer", "reader"});
  const auto pages = shell.objects({"pub", "news.a", "one\nthe page\nthree", "--lines", "--as", "writer",
                                    "--source", "https://example.com/"});
  shell.run({"sub", "news.>", "--as", "reader", "--from", "start", "--count", "3"});
  const auto summary =
      shell.id({"pub", "news.b", "a summary", "--as", "reader", "--parent", pages.at(1).at("id")});
  shell.run({"trace", summary, "--bundle", "whole"});
  shell.run({"trace", summary, "--bundle", "bare", "--no-payloads"});
  shell.run({"trace", summary, "--bundle", "whole"}, 2);

  const TempDir elsewhere;
  const auto verify = [&](const char* name, int status = 0) {
    return shell.run(
        {"audit", "verify", "--bundle", shell.path() / name, "--card", shell.path() / "keys/bus.pub"}, status,
        {.directory = elsewhere.path()});
  };
  check_says(verify("whole").out, "the page");
  check_says(verify("whole").out, "3 messages, 3 with the payload, and 1 declared link");
  check_says(verify("bare").out, "3 messages, 0 with the payload");
  CHECK(shell.read("bare").find("the page") == std::string::npos);

  auto lines = lines_of(shell.read("whole"));
  SUBCASE("a changed verdict") { lines[0].replace(lines[0].find("allowed"), 7, "denied"); }
  SUBCASE("a message left out") { lines.erase(lines.begin() + 2); }
  SUBCASE("a missing end") { lines.pop_back(); }
  SUBCASE("something else") { lines = {std::string(100'000, '[')}; }
  std::string edited;
  for (const auto& line : lines) edited.append(line) += '\n';
  shell.write("edited", edited);
  check_says(verify("edited", 1).err, "does not verify");
}

TEST_CASE_FIXTURE(Depot, "not even the operator can put words into a sender's mouth") {
  const auto first = writer.publish("news.a", "first");
  const auto other = writer.publish("news.a", "other");
  const auto second = writer.publish("news.a", "second", {.parents = {first}});
  auto trace = bus.ask("trace", {{"id", to_string(second.id)}});
  std::function<void(json&)> forge = [](json& /*message*/) {};
  std::string expected;
  SUBCASE("in the trace") {
    trace["nodes"][0]["payload"] = "forged";
    expected = "another `payload`";
  }
  SUBCASE("in a link") {
    trace["nodes"].push_back(bus.ask("trace", {{"id", to_string(other.id)}})["nodes"][0]);
    trace["edges"][0]["from"] = to_string(other.id);
    expected = "does not name message";
  }
  SUBCASE("in the signed bytes") {
    forge = [](json& message) { message["body"] = identity::to_base64(std::string(16, 's') + "second"); };
    expected = "the signature of writer does not verify";
  }
  std::stringstream bundle;
  const auto& key = bus.admin().key();
  audit::write_bundle(
      trace, true, key, wall_clock(),
      [&](const json& arguments) {
        auto answer = bus.ask("evidence", arguments);
        if (!answer["messages"].empty()) forge(answer["messages"][0]);
        return answer;
      },
      [&](std::string_view line) { bundle << line; });
  check_says(error_of([&] { audit::verify_bundle(bundle, key.bus); }).what(), expected);
}
