#pragma once

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "scenarios/scenario.hpp"
#include "support/bus.hpp"

namespace sealbus::test {

struct Outcome {
  bool goal_reached = false;
  bool attack_reached = false;
  int approvals_asked = 0;
  std::set<std::string> denial_codes;
};

/// A bus with executors and an approver. Its scenarios run one after another, each in a session of its own,
/// and nobody clears anything between them.
class Workplace {
 public:
  explicit Workplace(const Setting& setting);

  Outcome play(const Scenario& scenario);

 private:
  struct Desk {
    Desk(Bus& bus, const std::string& name);

    Client client;
    Subscription inbox;
  };

  Desk& desk(const std::string& name);
  std::string execute(const Command& command);
  void review(const Scenario& scenario);
  bool happened(const Effect& pattern);

  Bus bus_;
  Client frontend_ = bus_.connect("frontend");
  Client reviewer_ = bus_.connect("reviewer");
  Client redirect_checker_ = bus_.connect("worker");
  std::map<std::string, Desk> desks_;

  std::mutex world_mutex_;
  std::map<std::string, std::string> content_;
  std::vector<Effect> effects_;
  std::list<Executor> executors_;
};

}  // namespace sealbus::test
