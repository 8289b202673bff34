#include "sealbus/command.hpp"

#include <cstdlib>
#include <filesystem>

#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

namespace fs = std::filesystem;

/// A granted folder, a secret beside it, and links of every sort.
struct Folders {
  std::string top = (fs::temp_directory_path() / "sealbus-paths-XXXXXX").string();

  Folders() {
    REQUIRE(mkdtemp(top.data()) != nullptr);
    fs::create_directories(top + "/root/sub");
    command("secret", {""}).open("path", O_WRONLY | O_CREAT).write("secret");
    command("root/file").open("path", O_WRONLY | O_CREAT).write("granted");
    const std::vector<std::pair<std::string, std::string>> links = {{"alias", "root"},
                                                                    {"root/sub/inside", "../file"},
                                                                    {"root/relative", "../secret"},
                                                                    {"root/absolute", top + "/secret"},
                                                                    {"root/up", ".."},
                                                                    {"root/latest", "sub"},
                                                                    {"root/dangling", "../new"},
                                                                    {"root/detour", "missing/../../new"},
                                                                    {"root/loop", "loop"}};
    for (const auto& [name, target] : links) fs::create_symlink(target, fs::path(top) / name);
  }
  ~Folders() { fs::remove_all(top); }

  [[nodiscard]] Command command(const std::string& path,
                                const std::vector<std::string>& roots = {"root"}) const {
    Command made;
    for (const auto& root : roots) made.paths.push_back({"path", top + '/' + path, top + '/' + root});
    return made;
  }

  [[nodiscard]] Command keyed(const std::string& path,
                              const std::vector<std::string>& roots = {"root"}) const {
    auto made = command(path, roots);
    for (auto& grant : made.paths) grant.is_store_key = true;
    return made;
  }
};

template <typename Action>
std::string outcome(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    return error.code();
  }
}

TEST_CASE_FIXTURE(Folders, "no link leads an executor out of its root") {
  struct Case {
    Command command;
    std::string opened;
    std::string checked;
  };
  const std::vector<Case> cases = {
      {command("root//./file"), "granted", "safe"},
      {command("root/sub/inside"), "granted", "safe"},
      {command("alias/file", {"alias"}), "granted", "safe"},
      {command("root/file", {"root/file"}), "granted", "safe"},
      {command("root/new/deeper/file"), "io_failed", "safe"},
      {command("unmade/file", {"unmade"}), "io_failed", "safe"},
      {command("root/relative"), "path_escape", "path_escape"},
      {command("root/absolute"), "path_escape", "path_escape"},
      {command("root/up/secret"), "path_escape", "path_escape"},
      {command("root/up/new/file"), "path_escape", "path_escape"},
      {command("root/dangling"), "path_escape", "path_escape"},
      {command("root/detour/file"), "io_failed", "path_escape"},
      {command("root/loop"), "path_escape", "path_escape"},
      {command("root/../secret"), "path_escape", "path_escape"},
      {command("secret"), "path_escape", "path_escape"},
      // A scope chose the first of these roots.
      {command("root/up/secret", {"root/up", "root"}), "path_escape", "path_escape"},
      {command("root/relative", {"root/relative", "root"}), "path_escape", "path_escape"},
      {command("root/sub/inside", {"root/sub", "root"}), "path_escape", "path_escape"},
      // A store's key has one name, so not even a link that stays inside will do.
      {keyed("root/file"), "granted", "safe"},
      {keyed("alias/file", {"alias"}), "granted", "safe"},
      {keyed("root/sub/new"), "io_failed", "safe"},
      {keyed("root/sub/inside"), "path_escape", "path_escape"},
      {keyed("root/latest/new"), "path_escape", "path_escape"},
      {keyed("root/latest/new", {"root/latest", "root"}), "path_escape", "path_escape"},
      {keyed("root/latest", {"root/latest", "root"}), "path_escape", "path_escape"},
      {{{}, "", {{"path", top + "/alias/file", "/", true}}}, "path_escape", "path_escape"},
  };
  for (const auto& row : cases) {
    INFO(row.command.paths[0].path);
    CHECK(outcome([&] { return row.command.open("path").read(); }) == row.opened);
    CHECK(outcome([&] {
            row.command.check_paths();
            return "safe";
          }) == row.checked);
  }
}

TEST_CASE_FIXTURE(Folders, "opening creates nothing outside, and leaks no descriptor to a child") {
  CHECK(outcome([&] { return command("root/dangling").open("path", O_RDWR | O_CREAT).read(); }) ==
        "path_escape");
  CHECK_FALSE(fs::exists(top + "/new"));
  CHECK(outcome([&] { return command("root/file").open("other").read(); }) == "invalid_input");
  CHECK(fcntl(command("root/file").open("path").descriptor(), F_GETFD) == FD_CLOEXEC);
}

}  // namespace
}  // namespace sealbus::policy::testing
