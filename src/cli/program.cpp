#include "cli/program.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::cli {
namespace {

constexpr std::size_t kept_error_bytes = 64 * limits::kib;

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

/// A file rather than a pipe, so that neither side ever waits for the other to read.
File file_holding(std::string_view content) {
  File file(::memfd_create("arguments", MFD_CLOEXEC));
  if (file.descriptor() < 0) throw_io_error("create", "the program's input");
  file.write(content);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

/// A pipe from the program.
class Capture {
 public:
  Capture() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_io_error("create", "a pipe");
    reader_.emplace(ends[0]);
    writer_.emplace(ends[1]);
  }

  /// Negative once the program has closed its end.
  [[nodiscard]] int reader() const { return reader_ ? reader_->descriptor() : -1; }
  File take_writer() { return std::move(writer_.value()); }

  /// Once `text` is longer than `limit`, what comes is dropped.
  void read_into(std::string& text, std::size_t limit) {
    std::array<char, 64 * limits::kib> chunk;
    const auto count = TEMP_FAILURE_RETRY(::read(reader(), chunk.data(), chunk.size()));
    if (count <= 0) return reader_.reset();
    text.append(chunk.data(), std::min<std::size_t>(count, limit + 1 - text.size()));
  }

 private:
  std::optional<File> reader_;
  std::optional<File> writer_;
};

std::string await_failure(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) throw_io_error("wait for", "the program");
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

Program::Program(std::vector<std::string> words) : words_(std::move(words)), path_(find_program(name())) {
  // If our own parent ignored this, exit statuses would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
}

pid_t Program::spawn(int input, int output, int errors) const {
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  int number = STDIN_FILENO;
  for (const int stream : {input, output, errors})
    ::posix_spawn_file_actions_adddup2(&streams, stream, number++);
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

  std::vector<char*> arguments;
  arguments.reserve(words_.size() + 1);
  for (const auto& word : words_) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, path_.c_str(), &streams, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&streams);
  errno = error;
  if (error != 0) throw_io_error("run", path_);
  return child;
}

Program::Outcome Program::run(std::string_view input) const {
  Capture output;
  Capture errors;
  const pid_t child = spawn(file_holding(input).descriptor(), output.take_writer().descriptor(),
                            errors.take_writer().descriptor());
  Outcome outcome;
  while (output.reader() >= 0 || errors.reader() >= 0) {
    const auto [has_output, has_errors] =
        transport::wait_readable(Duration(-1), output.reader(), errors.reader());
    if (has_output) output.read_into(outcome.output, limits::payload_bytes);
    if (has_errors) errors.read_into(outcome.errors, kept_error_bytes);
    if (outcome.output.size() > limits::payload_bytes) {
      ::kill(-child, SIGKILL);
      await_failure(child);
      return {fmt::format("wrote more than {} MiB and was killed", limits::payload_bytes / limits::mib),
              {},
              std::move(outcome.errors)};
    }
  }
  outcome.failure = await_failure(child);
  return outcome;
}

}  // namespace sealbus::cli
