#pragma once

#include "base/executable.hpp"
#include "mcp/protocol/rpc.hpp"

namespace sealbus::mcp {

/// How to start a server, and what it may know of our environment.
class Launch {
 public:
  /// The server gets a few harmless variables such as PATH, and those named in `passed`. Throws
  /// `invalid_input` if one of those is not set, or is Sealbus's own.
  Launch(std::vector<std::string> words, const std::vector<std::string>& passed);

  [[nodiscard]] const Executable& program() const { return program_; }
  /// NAME=VALUE entries.
  [[nodiscard]] const std::vector<std::string>& environment() const { return environment_; }

  /// Blanks the passed variables' values wherever the server repeats them.
  void redact(std::string& text) const;
  void redact(json& value) const;

 private:
  Executable program_;
  std::vector<std::string> environment_;
  std::vector<std::string> secrets_;
};

}  // namespace sealbus::mcp
