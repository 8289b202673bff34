#include "cli/shell.hpp"

namespace sealbus::test {
namespace {

TEST_CASE("an operator lists and removes the group that stands in an agent's way") {
  Shell shell("[roles.scout]\npublish = [\"docs.*\"]\nsubscribe = [\"docs.*\"]\nlimits.groups = 1\n");
  shell.serve({"scout"});
  shell.run({"pub", "docs.page", "text", "--as", "scout"});
  const auto read_as = [&](const std::string& group, int status) {
    return shell.run({"sub", "docs.*", "--group", group, "--from", "start", "--count", "1", "--as", "scout"},
                     status);
  };
  read_as("old", 0);
  check_says(read_as("new", 3).err, "sealbus groups remove");

  const auto group = shell.object({"groups", "list"});
  check_fields(group, R"({"role": "scout", "group": "old", "pattern": "docs.*", "created_by": "scout"})");
  shell.run({"groups", "remove", group.at("id").get<std::string>()});
  check_says(shell.run({"groups", "list"}).out, "There are no groups.");
  read_as("new", 0);
}

}  // namespace
}  // namespace sealbus::test
