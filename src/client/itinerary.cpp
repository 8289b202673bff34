#include "client/itinerary.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace sealbus::client {
namespace {

std::vector<std::string> split_addresses(std::string_view list) {
  constexpr std::string_view separator = ", ";
  std::vector<std::string> addresses;
  for (auto end = list.find(separator); end != std::string_view::npos; end = list.find(separator)) {
    addresses.emplace_back(list.substr(0, end));
    list.remove_prefix(end + separator.size());
  }
  addresses.emplace_back(list);
  return addresses;
}

}  // namespace

Itinerary::Itinerary(const identity::BusCard& card, std::string chosen) : chosen_(std::move(chosen)) {
  follow(card);
}

void Itinerary::follow(const identity::BusCard& card) {
  const auto current = stops_.empty() ? std::string() : stop().address;
  addresses_ = chosen_.empty() ? card.addresses : split_addresses(chosen_);
  // The broker may have retired the one for the other while this client was away.
  const auto pinned = card.handshake_key();
  const auto latest = card.broker_keys().front();
  stops_.clear();
  start_over();
  for (const auto& address : addresses_) {
    if (address == current) position_ = stops_.size();
    stops_.push_back({address, pinned.curve});
    if (latest != pinned) stops_.push_back({address, latest.curve});
  }
}

std::string Itinerary::shown() const { return printable(fmt::format("{}", fmt::join(addresses_, " or "))); }

bool Itinerary::advance() {
  position_ = (position_ + 1) % stops_.size();
  tried_ = (tried_ + 1) % stops_.size();
  return is_mid_round();
}

}  // namespace sealbus::client
