#include "support/process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "support/bus.hpp"

namespace sealbus::test {
namespace {

/// Files rather than pipes, so that a program never waits for the test to read.
File memory_file(std::string_view content = {}) {
  File file(::memfd_create("stream", MFD_CLOEXEC));
  file.write(content);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  ::fcntl(file.descriptor(), F_SETFL, O_APPEND);
  return file;
}

std::string content_of(const File& file) {
  const auto path = "/proc/self/fd/" + std::to_string(file.descriptor());
  return File(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).read();
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

Process::Process(std::vector<std::string> arguments, const Launch& launch)
    : out_(memory_file()), err_(memory_file()) {
  auto environment = launch.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("SEALBUS_")) environment.emplace_back(*entry);
  }
  const File input = memory_file(launch.input);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, launch.input_from.value_or(input.descriptor()), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, launch.output_to.value_or(out_.descriptor()), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err_.descriptor(), STDERR_FILENO);
  if (!launch.directory.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, launch.directory.c_str());
  const int error = ::posix_spawnp(&pid_, arguments.front().c_str(), &actions, nullptr,
                                   pointers_to(arguments).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + arguments.front());
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool Process::has_ended() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_.has_value();
}

std::string Process::await_line(std::string_view text) {
  std::string found;
  eventually([&] {
    const bool ended = has_ended();
    for (const auto& stream : {content_of(out_), content_of(err_)}) {
      for (const auto& line : lines_of(stream.substr(0, stream.rfind('\n') + 1))) {
        if (found.empty() && line.find(text) != std::string::npos) found = line;
      }
    }
    if (found.empty() && ended) {
      throw std::runtime_error("it ended with status " + std::to_string(*status_) + " without saying \"" +
                               std::string(text) + "\": " + content_of(out_) + content_of(err_));
    }
    return !found.empty();
  });
  return found;
}

void Process::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

Finished Process::wait() {
  eventually([this] { return has_ended(); });
  return {status_.value_or(-1), content_of(out_), content_of(err_)};
}

Finished Process::stop(int number) {
  signal(number);
  return wait();
}

Finished run(std::vector<std::string> arguments, const Launch& launch) {
  return Process(std::move(arguments), launch).wait();
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace sealbus::test
