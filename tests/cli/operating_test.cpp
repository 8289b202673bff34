#include "cli/shell.hpp"

namespace sealbus::test {
namespace {

namespace fs = std::filesystem;

Names publish_as(const std::string& who) { return {"pub", "docs.a", "x", "--as", who}; }

TEST_CASE("wrong usage exits 2 and names the mistake") {
  const Shell shell;
  const std::pair<Names, const char*> cases[] = {
      {{}, "command is required"},
      {{"agent"}, "sealbus agent --help"},
      {{"publish", "docs.a"}, "\"publish\" was not"},
      {{"pub", "docs.a"}, "PAYLOAD"},
      {{"pub", "docs.a", "x"}, "--as"},
      {{"pub", "docs.a", "x", "--source", "a", "--source", "b"}, "--source"},
      {publish_as("nobody"), "sealbus agent add nobody"},
      {{"sub", "docs.>", "--timeout", "5"}, "5s"},
      {{"sub", "docs.>", "--count", "-1"}, "--count"},
      {{"reply", "abc", "x"}, "ID"},
      {{"agent", "add", "a"}, "--role"},
      {{"agent", "add", "a", "--role", "none"}, "no role none"},
      {{"agent", "add", "../a", "--role", "worker"}, "../a"},
      {{"agent", "add", "a", "--role", "worker", "--public", "00"}, "key new"},
      {{"init"}, "already"},
      {{"init", "--dir", "other", "--listen", "7466"}, "--listen"},
      {{"serve", "--dir", "nowhere"}, "sealbus init"}};
  for (const auto& [words, says] : cases) {
    check_says(shell.run(words, 2).err, says);
    CHECK_FALSE(shell.object(words, 2).contains("verdict"));
  }
  check_says(shell.run({"--version"}).out, "sealbus 0.");
  check_says(shell.run({"key", "rotate", "--help"}).out, "--grace");
}

TEST_CASE("the common options go anywhere, and operators need no broker") {
  const Shell shell;
  const std::string dir = shell.path();
  shell.run({"--dir", dir, "agent", "add", "a", "--role", "worker"}, 0, {.directory = "/"});
  const Launch elsewhere{.environment = {"SEALBUS_DIR=/nowhere"}, .directory = "/"};
  const Finished listings[] = {
      shell.run({"agent", "--dir", dir, "--json", "--as", "operator", "list"}, 0, elsewhere),
      shell.run({"agent", "list", "--json", "--dir", dir, "--as", dir + "/keys/operator.key"}, 0, elsewhere),
      shell.run({"--json", "agent", "list"}, 0, {.environment = {"SEALBUS_DIR=" + dir}, .directory = "/"})};
  for (const auto& listing : listings)
    check_fields(json::parse(listing.out), R"({"name": "a", "role": "worker", "valid_keys": 1})");
  check_fields(shell.object({"agent", "list", "--as", "a"}, 3), R"({"code": "operator_only"})");
}

TEST_CASE("no broker, a busy port and a readable key file are each named, with the cure") {
  Shell shell;
  shell.run({"agent", "add", "fetcher", "--role", "fetcher"});
  for (const auto& words : {publish_as("fetcher"), Names{"status"}, Names{"policy", "reload"}})
    check_says(shell.run(words, 1).err, "sealbus serve");

  shell.serve();
  check_fields(shell.object({"serve"}, 1), R"({"code": "bus_in_use"})");
  shell.run({"init", "--dir", "rival", "--listen", shell.endpoint()});
  check_says(shell.run({"serve", "--dir", "rival"}, 1).err, shell.endpoint());

  fs::permissions(shell.path() / "keys/fetcher.key", fs::perms::others_read, fs::perm_options::add);
  check_says(shell.run(publish_as("fetcher"), 2).err, "chmod");
  CHECK(shell.stop_broker().status == 0);
}

TEST_CASE("a policy's mistake is placed, and never applied") {
  Shell shell("roles.a.publish = ['docs.>']");
  shell.serve({"a"});
  shell.write_policy("[roles.a]\npublsh = ['notes.>']");
  for (const auto& words : {Names{"policy", "check"}, Names{"policy", "reload"}, Names{"serve"}}) {
    const auto shown = shell.run(words, 2).err;
    check_says(shown, "sealbus.toml:3:");
    check_says(shown, "publish");
  }
  check_fields(shell.object({"policy", "check", "sealbus.toml"}, 2).at("findings").at(0),
               R"({"line": 3, "severity": "error"})");
  shell.run(publish_as("a"));

  shell.write_policy("roles.a = { publish = ['notes.>'], observe = true }");
  check_fields(shell.object({"policy", "reload"}), R"({"reloaded": true, "restart_needed": false})");
  shell.run(publish_as("a"), 3);
  check_says(shell.run({"status"}).out, "NOT ENFORCED");
  check_fields(shell.object({"status"}), R"({"agents": 1, "observing": ["a"]})");
  shell.stop_broker();
  shell.serve();
  shell.write("sealbus.toml", "broker.listen = '" + free_endpoint() + "'");
  check_says(shell.run({"policy", "reload"}).out, "needs a restart");
  check_says(shell.stop_broker().err, "observe");
}

TEST_CASE("an agent's keys and exposure through its life") {
  Shell shell;
  shell.serve({"fetcher"});
  shell.run({"pub", "docs.a", "x", "--as", "fetcher", "--source", "https://example.com/"});
  check_says(shell.run({"agent", "show", "fetcher"}).out, "https://example.com/");
  check_says(shell.run({"agent", "list"}).out, "external");
  shell.run({"agent", "clear", "fetcher"});
  check_fields(shell.object({"agent", "show", "fetcher"}), R"({"role": "fetcher", "exposure": []})");

  fs::copy_file(shell.path() / "keys/fetcher.key", shell.path() / "old.key");
  const std::string old_key = shell.id({"key", "list", "fetcher"});
  CHECK(shell.object({"key", "rotate", "fetcher", "--ttl", "1h"}).at("expires").is_string());
  shell.run(publish_as("old.key"));
  shell.run({"key", "revoke", "fetcher", "--key", old_key});
  shell.run(publish_as("old.key"), 3);
  shell.run(publish_as("fetcher"));
  check_says(shell.run({"key", "list"}).out, "revoked");
  shell.run({"key", "revoke", "fetcher"});
  shell.run(publish_as("fetcher"), 3);

  shell.run({"agent", "remove", "fetcher"});
  CHECK(shell.objects({"agent", "list"}).empty());
  check_says(shell.run({"agent", "show", "fetcher"}).out, "(removed)");
}

TEST_CASE("an agent makes its key on its own host") {
  Shell shell;
  shell.serve();
  const TempDir host;
  const Launch there{.directory = host.path()};
  fs::copy_file(shell.path() / "keys/bus.pub", host.path() / "bus.pub");
  const Names make{"key", "new", "far", "--bus", "bus.pub"};
  const auto public_key = lines_of(shell.run(make, 0, there).out).at(0);
  check_fields(shell.object(make, 2, there), R"({"code": "already_exists"})");
  check_fields(shell.object({"agent", "add", "far", "--role", "fetcher", "--public", public_key}),
               R"({"file": null})");
  shell.run(publish_as("far.key"), 0, there);

  const auto next = shell.object({"key", "new", "far", "--bus", "bus.pub", "--out", "next.key"}, 0, there);
  shell.run({"key", "rotate", "far", "--grace", "0", "--public", next.at("public_key")});
  shell.run(publish_as("next.key"), 0, there);
  shell.run(publish_as("far.key"), 3, there);
}

TEST_CASE("a dead letter is listed and delivered again") {
  Shell shell("broker.max_deliveries = 1\nroles.a = { publish = ['docs.>'], subscribe = ['docs.>'] }");
  shell.serve({"a"});
  const auto id = shell.id(publish_as("a"));
  Client client(shell.path() / "keys/a.key");
  auto group = client.subscribe("docs.>", {.group = "g", .from = from_start});
  group.retry(take(group));
  eventually([&] { return !shell.objects({"dead-letters", "list"}).empty(); });
  check_says(shell.run({"dead-letters", "list"}).out, id);
  shell.run({"dead-letters", "retry", id});
  CHECK(to_string(take(group).id) == id);
  shell.run({"dead-letters", "retry", id}, 1);
}

}  // namespace
}  // namespace sealbus::test
