#include "console/door.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sodium.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "identity/keys.hpp"

namespace sealbus::console {
namespace {

constexpr Duration ticket_life = std::chrono::minutes(10);
constexpr Duration announcement_gap = std::chrono::seconds(5);

std::string new_secret() {
  identity::Bytes32 bytes;
  identity::fill_random(bytes);
  return identity::to_hex(bytes);
}

bool is_same_secret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() && ::sodium_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

/// As a browser writes it: in lower case, and without the scheme's own port.
std::string canonical_origin(std::string origin) {
  std::ranges::transform(origin, origin.begin(), [](unsigned char c) { return std::tolower(c); });
  if (origin.ends_with('/')) origin.pop_back();
  if (!RE2::FullMatch(origin, R"(https?://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d+)?)")) {
    throw Error(code::invalid_input(fmt::format("\"{}\" is not an origin.", printable(origin)),
                                    "Give a scheme and a host with no path, as in https://console.example."));
  }
  if (origin.ends_with(origin.starts_with("https") ? ":443" : ":80")) origin.erase(origin.rfind(':'));
  return origin;
}

std::string_view host_of(std::string_view origin) { return origin.substr(origin.find("//") + 2); }

}  // namespace

Door::Door(std::vector<std::string> origins, Announce announce)
    : token_(new_secret()), announce_(std::move(announce)), origins_(std::move(origins)) {
  for (auto& origin : origins_) origin = canonical_origin(origin);
}

void Door::open(const http::Server& server) {
  const std::scoped_lock lock(mutex_);
  const auto& address = server.address();
  if (server.is_loopback()) {
    origins_.push_back(canonical_origin("http://" + address));
    origins_.push_back(canonical_origin("http://localhost" + address.substr(address.rfind(':'))));
  } else if (origins_.empty()) {
    throw Error(code::invalid_input(
        fmt::format("{} is not a loopback address, and the console speaks plain HTTP.", address),
        "Use an SSH tunnel, or put a TLS proxy in front and name it with --origin."));
  }
  is_open_ = true;
}

bool Door::knows_host(const http::Request& request) const {
  const std::scoped_lock lock(mutex_);
  return is_open_ && std::ranges::count(origins_, request.header("host"), host_of) > 0;
}

bool Door::knows_origin(const http::Request& request) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(origins_, request.header("origin")) > 0;
}

bool Door::has_token(const http::Request& request) const {
  return is_same_secret(request.header("authorization"), "Bearer " + token_);
}

void Door::offer_link() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  // Anyone on this host may ask, so asking neither voids a link nor floods the terminal.
  if (now >= ticket_ends_) {
    ticket_ = new_secret();
    ticket_ends_ = now + ticket_life;
  } else if (now < quiet_until_) {
    return;
  }
  quiet_until_ = now + announcement_gap;
  announce_(fmt::format("{}/#ticket={}", origins_.front(), ticket_));
}

std::optional<std::string> Door::redeem(std::string_view ticket) {
  const std::scoped_lock lock(mutex_);
  if (std::chrono::steady_clock::now() >= ticket_ends_ || !is_same_secret(ticket, ticket_)) return {};
  ticket_ends_ = {};
  return token_;
}

}  // namespace sealbus::console
