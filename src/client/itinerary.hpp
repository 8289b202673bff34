#pragma once

#include <string>
#include <vector>

#include "identity/certificate.hpp"

namespace sealbus::client {

/// Where to dial next. A round tries each of the bus's addresses once, in order.
class Itinerary {
 public:
  struct Stop {
    std::string address;
    identity::Bytes32 server_key{};
  };

  /// `chosen`, unless it is empty, stands in for the card's addresses.
  Itinerary(const identity::BusCard& card, std::string chosen);
  /// For a card that has changed.
  void follow(const identity::BusCard& card);

  [[nodiscard]] const Stop& stop() const { return stops_[position_]; }
  /// All the addresses, for an error's text.
  [[nodiscard]] std::string shown() const;
  /// Whether there is another broker to turn to, so that a silent one is not worth a long wait.
  [[nodiscard]] bool has_choice() const { return addresses_.size() > 1; }
  [[nodiscard]] bool is_mid_round() const { return tried_ > 0; }

  /// This stop did not say Welcome. False if that ends the round.
  bool advance();
  void arrive() { tried_ = 0; }
  void start_over() { position_ = tried_ = 0; }

 private:
  std::string chosen_;
  std::vector<std::string> addresses_;
  std::vector<Stop> stops_;
  std::size_t position_ = 0;
  std::size_t tried_ = 0;
};

}  // namespace sealbus::client
