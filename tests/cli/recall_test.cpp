#include "cli/shell.hpp"

namespace sealbus::test {
namespace {

TEST_CASE("an operator previews, makes, lists and lifts a recall on a stopped bus") {
  Shell shell("[roles.scout]\npublish = [\"docs.*\"]\n");
  shell.serve({"scout"});
  shell.run({"pub", "docs.page", "text", "--source", "https://evil.example/a", "--as", "scout"});
  shell.stop_broker();

  check_says(shell.run({"recall", "--source", "evil.example", "--match", "domain", "--dry-run"}).out,
             "messages: 1, agents: 1");
  CHECK(shell.objects({"recall", "list"}).empty());
  const auto radius = shell.object({"recall", "--source", "https://evil.example/a"});
  check_fields(radius, R"({"state": "applied", "what": "source", "truncated": false})");
  const std::string id = radius.at("recall");
  check_says(shell.run({"recall", "show", id}).out, "sealbus recall lift " + id);
  check_says(shell.run({"recall", "recover"}, 4).out, "offline");

  shell.run({"recall"}, 2);
  shell.run({"recall", "--dry-run", "lift", id}, 2);
  shell.run({"recall", "--key", "1", "--since", "yesterday"}, 2);
  shell.run({"recall", "lift", id});
  check_says(shell.run({"recall", "list"}).out, "lifted");
  shell.run({"recall", "recover"});

  const std::string key = shell.object({"key", "list", "scout"}).at("id");
  check_says(shell.run({"recall", "--key", key, "--since", "1h"}).out, "sealbus key rotate scout");
}

}  // namespace
}  // namespace sealbus::test
