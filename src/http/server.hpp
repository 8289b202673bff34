#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.hpp"

// A small HTTP/1.1 server for processes other than the broker's.
namespace sealbus::http {

struct Request {
  /// HEAD arrives as GET, and the response's body is dropped.
  std::string method;
  /// Before and after the target's '?'. Neither is decoded.
  std::string path;
  std::string query;
  /// Names are in lower case. The values of a repeated header are joined by ", ".
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  /// The server is stopping. A handler that waits must watch this.
  std::stop_token stop;

  /// Empty if it is missing.
  [[nodiscard]] std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Response {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  Headers headers;
};

/// Runs on any of several threads, and may block for a while. What it throws becomes a bare 500.
using Handler = std::function<Response(const Request&)>;

struct Options {
  std::size_t header_bytes = 16 * limits::kib;
  std::size_t body_bytes = 64 * limits::kib;
  /// For a whole request to arrive, and for a whole response to leave.
  Duration idle = std::chrono::seconds(15);
  /// Further ones are closed at once.
  std::size_t connections = 256;
  /// Handlers that may run at once. Further requests wait.
  std::size_t threads = 16;
};

/// Serves, on threads of its own, for as long as it lives.
class Server {
 public:
  /// `listen` is "PORT", which means loopback, or "ADDRESS:PORT" with a numeric address. Port 0 takes a free
  /// one. Throws `invalid_input` or `cannot_listen`.
  Server(std::string_view listen, Handler handler, const Options& options = {});
  Server(const Server&) = delete;
  ~Server();

  /// As bound, such as "127.0.0.1:9466" or "[::1]:9466".
  [[nodiscard]] const std::string& address() const;
  [[nodiscard]] bool is_loopback() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace sealbus::http
