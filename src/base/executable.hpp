#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "sealbus/command.hpp"

namespace sealbus {

/// Neither end passes to a child unless it is given as one of its streams.
struct Pipe {
  static Pipe open();

  File reader;
  File writer;
};

/// A program and its arguments, run with no shell.
class Executable {
 public:
  /// Descriptors for standard input, output and error.
  using Streams = std::array<int, 3>;

  /// Searches PATH now, and throws `invalid_input` if there is no such program.
  explicit Executable(std::vector<std::string> words);

  [[nodiscard]] const std::string& name() const { return words_.front(); }
  /// Starts it in a process group of its own, so that Ctrl-C does not cut it short. Any thread may call this.
  [[nodiscard]] pid_t spawn(const Streams& streams) const;
  /// With only these NAME=VALUE entries as its environment.
  [[nodiscard]] pid_t spawn(const Streams& streams, const std::vector<std::string>& environment) const;

 private:
  [[nodiscard]] pid_t start(const Streams& given, char* const* environment) const;

  std::vector<std::string> words_;
  std::string path_;
};

/// Waits for a child to end. Empty if it succeeded, else such as "exited with status 3".
std::string await_failure(pid_t child);

}  // namespace sealbus
