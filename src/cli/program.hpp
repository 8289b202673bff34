#pragma once

#include <string>
#include <string_view>

#include "base/executable.hpp"

namespace sealbus::cli {

/// A program that is run once for each input.
class Program : public Executable {
 public:
  struct Outcome {
    /// Empty if it succeeded, else such as "exited with status 3".
    std::string failure;
    std::string output;
    /// The beginning of its standard error.
    std::string errors;
  };

  using Executable::Executable;

  /// Runs it to its end. One that writes more than a payload can hold is killed. Any thread may call this.
  [[nodiscard]] Outcome run(std::string_view input) const;
};

}  // namespace sealbus::cli
