#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sealbus::policy {

/// Where a URL leads.
struct Destination {
  /// In lower case.
  std::string host;
  std::uint16_t port = 0;
  bool default_port = true;
  /// If set, a phrase that says why clients might not agree on the rest.
  std::string_view fault;
};

Destination read_url(std::string_view url);

/// An entry of `domains`: "example.com", "*.example.com" or "*", each with an optional ":PORT".
struct Domain {
  /// For a wildcard, what follows the '*'.
  std::string host;
  bool wildcard = false;
  /// Zero for the scheme's own.
  std::uint16_t port = 0;

  static std::optional<Domain> parse(std::string_view text);
  [[nodiscard]] bool admits(const Destination& destination) const;
  [[nodiscard]] bool covers(const Domain& other) const;
  [[nodiscard]] std::string text() const;
};

/// From 1 to 65535, with no sign or leading zero.
std::optional<std::uint16_t> parse_port(std::string_view text);

}  // namespace sealbus::policy
