#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sealbus::cli {

/// A program and its arguments, run with no shell.
class Program {
 public:
  struct Outcome {
    /// Empty if it succeeded, else such as "exited with status 3".
    std::string failure;
    std::string output;
    /// The beginning of its standard error.
    std::string errors;
  };

  /// Searches PATH now, and throws `invalid_input` if there is no such program.
  explicit Program(std::vector<std::string> words);

  [[nodiscard]] const std::string& name() const { return words_.front(); }
  /// Runs it to its end, in a process group of its own, so that Ctrl-C does not cut it short. One that writes
  /// more than a payload can hold is killed. Any thread may call this.
  [[nodiscard]] Outcome run(std::string_view input) const;

 private:
  [[nodiscard]] pid_t spawn(int input, int output, int errors) const;

  std::vector<std::string> words_;
  std::string path_;
};

}  // namespace sealbus::cli
