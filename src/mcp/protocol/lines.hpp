#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// MCP's stdio transport: one message a line.
namespace sealbus::mcp {

using Clock = std::chrono::steady_clock;

/// Splits what a descriptor yields into lines, and keeps no more than `limit` bytes of one.
class LineReader {
 public:
  struct Line {
    /// Valid until the reader's next use.
    std::string_view text;
    /// Then it is reported at once, with no text, and the rest of it is skipped.
    bool is_too_long = false;
  };

  LineReader(int descriptor, std::size_t limit) : descriptor_(descriptor), limit_(limit) {}

  /// Reads once, when the descriptor is readable. False at the end of the input.
  bool read();
  /// The next line that is not blank among the bytes read so far.
  std::optional<Line> next();

 private:
  int descriptor_;
  std::size_t limit_;
  std::string buffer_;
  std::size_t start_ = 0;
  /// There is no line end between `start_` and here.
  std::size_t searched_ = 0;
  bool is_skipping_ = false;
};

/// Adds the line end. False if the reader has gone, or if a non-blocking descriptor is still full at the
/// deadline.
bool write_line(int descriptor, std::string text, Clock::time_point deadline = Clock::time_point::max());

}  // namespace sealbus::mcp
