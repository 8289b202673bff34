#include "policy/rules/url.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/limits.hpp"
#include "base/names.hpp"

namespace sealbus::policy {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t longest_host = 253;
constexpr std::size_t longest_label = 63;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Browsers read such a host as an IPv4 address, in any of several notations.
bool ends_in_number(std::string_view host) {
  const auto last = host.substr(host.rfind('.') + 1);
  return last.starts_with("0x") || std::ranges::all_of(last, is_digit);
}

bool is_canonical_address(int family, const std::string& text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> again{};
  return inet_pton(family, text.c_str(), &address) == 1 &&
         inet_ntop(family, &address, again.data(), again.size()) != nullptr && text == again.data();
}

bool is_host_name(std::string_view host) {
  if (host.empty() || host.size() > longest_host || ends_in_number(host)) return false;
  const auto plain = [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '-' || c == '_'; };
  while (!host.empty()) {
    const auto label = take_word(host);
    if (label.empty() || label.size() > longest_label || !std::ranges::all_of(label, plain)) return false;
  }
  return true;
}

bool is_host(const std::string& host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    return host.find('.') == npos && is_canonical_address(AF_INET6, host.substr(1, host.size() - 2));
  }
  return is_host_name(host) || is_canonical_address(AF_INET, host);
}

/// Removes a final ":PORT" and returns it: zero if there is none, nothing if it is malformed.
std::optional<std::uint16_t> take_port(std::string_view& authority) {
  const auto colon = authority.rfind(':');
  if (colon == npos || authority.ends_with(']')) return 0;
  const auto port = parse_port(authority.substr(colon + 1));
  authority = authority.substr(0, colon);
  return port;
}

bool libcurl_agrees(std::string_view url, std::string_view host) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* found = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, std::string(url).c_str(), CURLU_PATH_AS_IS) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &found, 0) != CURLUE_OK) {
    return false;
  }
  const std::unique_ptr<char, decltype(&curl_free)> owned(found, curl_free);
  return lower_case(found) == host;
}

}  // namespace

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end() || text.front() == '0') return std::nullopt;
  return port;
}

// Parsers disagree on userinfo, backslashes, tabs, escapes, Unicode and numbers in a host. So the authority
// must be plain before any library sees it: https://a.example\@b.example/ is a to browsers and b to libcurl.
Destination read_url(std::string_view url) {
  if (url.size() > limits::source_bytes) return {.fault = "is too long for a URL"};
  const auto start = lower_case(url.substr(0, std::string_view("https://").size()));
  const bool secure = start == "https://";
  if (!secure && !start.starts_with("http://")) return {.fault = "does not begin with http:// or https://"};
  if (std::ranges::any_of(url, [](unsigned char c) { return c <= ' ' || c == 0x7f || c == '\\'; })) {
    return {.fault = "has a space, a control character or a backslash"};
  }

  auto authority = url.substr(url.find('/') + 2);
  authority = authority.substr(0, authority.find_first_of("/?#"));
  if (authority.find('@') != npos) return {.fault = "has a user name before its host"};
  const auto port = take_port(authority);
  if (!port) return {.fault = "has a malformed port"};
  auto host = lower_case(authority);
  if (!is_host(host)) return {.fault = "has a host that is not a plain ASCII name or address"};
  if (!libcurl_agrees(url, host)) return {.fault = "would not lead every client to the same host"};

  const std::uint16_t usual = secure ? 443 : 80;
  return {std::move(host), *port == 0 ? usual : *port, *port == 0 || *port == usual};
}

std::optional<Domain> Domain::parse(std::string_view text) {
  const auto port = take_port(text);
  if (!port) return std::nullopt;
  if (text == "*") return Domain{"", true, *port};
  const auto host = lower_case(text);
  if (host.starts_with("*.") && is_host_name(host.substr(2))) return Domain{host.substr(1), true, *port};
  if (is_host(host)) return Domain{host, false, *port};
  return std::nullopt;
}

bool Domain::admits(const Destination& destination) const {
  if (port == 0 ? !destination.default_port : port != destination.port) return false;
  const std::string_view name = destination.host;
  if (!wildcard) return name == host;
  // A wildcard stands for names in the DNS: not for an address or for this machine.
  return name.ends_with(host) && name.find('.') != npos && !ends_in_number(name) &&
         (!host.empty() || !name.ends_with(".localhost"));
}

bool Domain::covers(const Domain& other) const {
  if (other.wildcard) return wildcard && port == other.port && other.host.ends_with(host);
  return admits({other.host, other.port, other.port == 0 || other.port == 80 || other.port == 443});
}

std::string Domain::text() const {
  return (wildcard ? "*" : "") + host + (port == 0 ? "" : ":" + std::to_string(port));
}

}  // namespace sealbus::policy
