#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "http/server.hpp"

namespace sealbus::console {

/// Decides which requests come from the console's own page.
///
/// A link ends up in a browser's history, so it holds only a ticket that works once. The page trades that for
/// the token, which it keeps in its tab and sends in a header.
class Door {
 public:
  using Announce = std::function<void(const std::string& link)>;

  /// `origins` are those under which a proxy or a tunnel shows the page. Throws `invalid_input`.
  Door(std::vector<std::string> origins, Announce announce);

  /// Until it knows the server's address, it admits nothing.
  void open(const http::Server& server);

  /// False for a name that someone else has pointed at this address.
  [[nodiscard]] bool knows_host(const http::Request& request) const;
  [[nodiscard]] bool knows_origin(const http::Request& request) const;
  [[nodiscard]] bool has_token(const http::Request& request) const;

  /// Announces a link, unless one that still works was announced a moment ago.
  void offer_link();
  std::optional<std::string> redeem(std::string_view ticket);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  const std::string token_;
  const Announce announce_;
  mutable std::mutex mutex_;
  std::vector<std::string> origins_;
  bool is_open_ = false;
  std::string ticket_;
  Instant ticket_ends_;
  Instant quiet_until_;
};

}  // namespace sealbus::console
