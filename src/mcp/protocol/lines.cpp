#include "mcp/protocol/lines.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::mcp {

bool LineReader::read() {
  buffer_.erase(0, start_);
  searched_ -= std::exchange(start_, 0);
  std::array<char, 64 * limits::kib> chunk;
  const auto count = ::read(descriptor_, chunk.data(), chunk.size());
  if (count > 0) buffer_.append(chunk.data(), count);
  if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))) return true;
  // The last line may lack its end.
  buffer_ += '\n';
  return false;
}

std::optional<LineReader::Line> LineReader::next() {
  for (;;) {
    const auto end = buffer_.find('\n', searched_);
    const bool is_whole = end != std::string::npos;
    searched_ = is_whole ? end + 1 : buffer_.size();
    const auto text = std::string_view(buffer_).substr(start_, (is_whole ? end : searched_) - start_);
    const bool was_skipping = is_skipping_;
    const bool is_dropped = was_skipping || text.size() > limit_;
    is_skipping_ = is_dropped && !is_whole;
    if (is_whole || is_dropped) start_ = searched_;

    if (is_dropped && !was_skipping) return Line{{}, true};
    if (!is_whole) return std::nullopt;
    if (!is_dropped && text.find_first_not_of(" \t\r") != std::string_view::npos)
      return Line{without_bom(text)};
  }
}

bool write_line(int descriptor, std::string text, Clock::time_point deadline) {
  constexpr int poll_ms = 100;
  text += '\n';
  for (std::string_view rest = text; !rest.empty();) {
    const auto count = ::write(descriptor, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
      continue;
    }
    if ((errno != EAGAIN && errno != EINTR) || Clock::now() >= deadline) return false;
    pollfd writable{descriptor, POLLOUT, 0};
    ::poll(&writable, 1, poll_ms);
  }
  return true;
}

}  // namespace sealbus::mcp
