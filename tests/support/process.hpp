#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sealbus/command.hpp"

namespace sealbus::test {

/// A suite that runs it must depend on the target `sealbus`.
inline constexpr const char* sealbus_program = SEALBUS_BUILD_DIR "/sealbus";

struct Launch {
  /// NAME=VALUE entries, which win over this process's own.
  std::vector<std::string> environment;
  std::filesystem::path directory;
  std::string input;
  /// Descriptors to give it instead of `input`, and instead of capturing its standard output.
  std::optional<int> input_from;
  std::optional<int> output_to;
};

struct Finished {
  /// The exit status, or 128 plus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
};

/// A running program, killed if it outlives this. Each wait throws when the tests' patience runs out.
class Process {
 public:
  explicit Process(std::vector<std::string> arguments, const Launch& launch = {});
  Process(const Process&) = delete;
  ~Process();

  /// Waits for a whole line with this text on standard output or error, and returns the line.
  std::string await_line(std::string_view text);
  void signal(int number) const;
  Finished wait();
  /// Signals it and waits.
  Finished stop(int number);

 private:
  bool has_ended();

  File out_;
  File err_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// Runs a program to its end.
Finished run(std::vector<std::string> arguments, const Launch& launch = {});

std::vector<std::string> lines_of(const std::string& text);

}  // namespace sealbus::test
