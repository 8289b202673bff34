#include "base/executable.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sealbus {
namespace {

bool is_executable(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) && ::access(path.c_str(), X_OK) == 0;
}

std::string find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path && is_executable(name)) return name;
  const char* const search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/usr/bin:/bin");
  for (std::string folder; !is_path && std::getline(folders, folder, ':');) {
    if (const auto path = std::filesystem::path(folder) / name; is_executable(path)) return path;
  }
  throw Error(code::invalid_input(
      fmt::format("There is no program \"{}\" that can be run.", printable(name)),
      "Check its name, its permissions and PATH. No shell is used: give each argument as a word."));
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const auto& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Pipe Pipe::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_io_error("create", "a pipe");
  return {File(ends[0]), File(ends[1])};
}

Executable::Executable(std::vector<std::string> words)
    : words_(std::move(words)), path_(find_program(name())) {
  // If our own parent ignored this, exit statuses would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
}

pid_t Executable::start(const Streams& given, char* const* environment) const {
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  int number = STDIN_FILENO;
  for (const int stream : given) ::posix_spawn_file_actions_adddup2(&streams, stream, number++);
  ::posix_spawn_file_actions_addclosefrom_np(&streams, number);

  // It must not inherit the signals that this process blocks and ignores.
  sigset_t none;
  sigset_t all;
  ::sigemptyset(&none);
  ::sigfillset(&all);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const auto arguments = pointers_to(words_);
  pid_t child = 0;
  const int error =
      ::posix_spawn(&child, path_.c_str(), &streams, &attributes, arguments.data(), environment);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&streams);
  errno = error;
  if (error != 0) throw_io_error("run", path_);
  return child;
}

pid_t Executable::spawn(const Streams& streams) const { return start(streams, environ); }

pid_t Executable::spawn(const Streams& streams, const std::vector<std::string>& environment) const {
  return start(streams, pointers_to(environment).data());
}

std::string await_failure(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) throw_io_error("wait for", "the program");
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace sealbus
