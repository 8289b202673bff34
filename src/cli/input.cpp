#include "cli/input.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::cli {
namespace {

/// False at the end of the input.
bool append_input(std::string& text) {
  std::array<char, 64 * limits::kib> chunk;
  for (;;) {
    const auto count = ::read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count >= 0) {
      text.append(chunk.data(), count);
      return count > 0;
    }
    if (errno != EAGAIN && errno != EINTR) throw_io_error("read", "standard input");
    transport::wait_readable(Duration(-1), STDIN_FILENO);
  }
}

[[noreturn]] void refuse_size(std::string_view what, std::string remedy) {
  throw Error(code::too_large(fmt::format("{} is larger than a payload's limit of {} MiB.", what,
                                          limits::payload_bytes / limits::mib),
                              std::move(remedy)));
}

}  // namespace

std::string read_payload(const Invocation& given, std::string_view name) {
  if (given.text(name) != "-") return given.text(name);
  std::string payload;
  while (append_input(payload)) {
    if (payload.size() > limits::payload_bytes)
      refuse_size("Standard input", "Split it, or store it elsewhere and send its location.");
  }
  return payload;
}

std::optional<std::string_view> LineReader::next() {
  const auto end = buffer_.find('\n', searched_);
  searched_ = std::min(end, buffer_.size());
  auto line = std::string_view(buffer_).substr(line_start_, searched_ - line_start_);
  if (lines_ == 0) {
    if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
      throw Error(code::invalid_input("The input is UTF-16 text.", "Save or convert it as UTF-8."));
    line = without_bom(line);
  }
  const bool is_whole = end != std::string::npos || (has_ended_ && !line.empty());
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > limits::payload_bytes) {
    refuse_size(fmt::format("Line {}", lines_ + 1), "Split it, and publish again from that line.");
  }
  if (!is_whole) return std::nullopt;
  line_start_ = searched_ = std::min(searched_ + 1, buffer_.size());
  ++lines_;
  return line;
}

bool LineReader::has_input(Duration wait) const {
  return has_ended_ || transport::wait_readable(wait, STDIN_FILENO).front();
}

bool LineReader::read_more() {
  if (has_ended_) return false;
  buffer_.erase(0, line_start_);
  searched_ -= std::exchange(line_start_, 0);
  has_ended_ = !append_input(buffer_);
  return true;
}

}  // namespace sealbus::cli
