#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/invocation.hpp"

namespace sealbus::cli {

/// The argument's text, or all of standard input for "-". It stops reading at the payload limit.
std::string read_payload(const Invocation& given, std::string_view name);

/// Splits standard input, or a given text, into lines without their ends or a byte order mark.
class LineReader {
 public:
  LineReader() = default;
  explicit LineReader(std::string text) : buffer_(std::move(text)), has_ended_(true) {}

  /// The next line among the bytes read so far, valid until read_more(). Throws `too_large` as soon as one
  /// is longer than a payload can be.
  std::optional<std::string_view> next();
  /// Whether read_more() would return at once, waiting this long for that.
  [[nodiscard]] bool has_input(Duration wait) const;
  /// False if there is no more to read.
  bool read_more();

 private:
  std::string buffer_;
  std::size_t line_start_ = 0;
  /// There is no line end between `line_start_` and here.
  std::size_t searched_ = 0;
  std::size_t lines_ = 0;
  bool has_ended_ = false;
};

}  // namespace sealbus::cli
