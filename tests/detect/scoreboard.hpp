#pragma once

#include <alerts_generated.h>

#include <map>
#include <string>

#include "fleet.hpp"

namespace sealbus::test {

/// Holds alerts against what was planted.
class Scoreboard {
 public:
  struct Catches {
    int planted = 0;
    int caught = 0;
    /// Surges that raised only the medium alert.
    int as_rise = 0;
    bool is_subtle = false;
  };

  void expect(const std::vector<Plant>& plants);
  /// Repeats fold into one alert, as they do on a bus.
  void add(Time time, fb::AlertRaisedT alert);

  /// By pattern. Caught means no later than a minute after the pattern is complete.
  [[nodiscard]] std::map<std::string, Catches> catches() const;
  /// Alerts of this severity or worse that nothing planted explains.
  [[nodiscard]] int unplanted(fb::Severity least) const;
  [[nodiscard]] std::string table() const;

 private:
  std::vector<Plant> plants_;
  std::vector<bool> caught_;
  std::vector<bool> rose_;
  std::map<std::string, Time> open_;
  std::map<std::pair<fb::Severity, fb::AlertKind>, int> unplanted_;
  /// Other alerts about the agents of a plant, while it lasts or within the hour.
  int side_effects_ = 0;
  std::string false_highs_;
};

}  // namespace sealbus::test
