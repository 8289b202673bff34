#pragma once

#include "simulation/client.hpp"

namespace sealbus::simulation {

struct Part {
  std::string name;
  std::string role;
  std::vector<std::string> topics;
  std::vector<std::string> tools;
  std::vector<Feed> feeds;
  /// It leaves out its parents, and tries all that its role does not grant.
  bool lies = false;
};

class Agent;
using Cast = std::deque<Agent>;

class Agent {
 public:
  Agent(Host& host, Dice& dice, const Cast& cast, Part given)
      : part(std::move(given)),
        client(host, dice, part.name, part.feeds),
        host_(host),
        dice_(dice),
        cast_(cast) {}

  /// Deals with what it has been handed.
  void work();
  /// Starts something of its own.
  void act();

  const Part part;
  Client client;

 private:
  Letter compose();
  Letter compose_call(std::string_view tool);
  void answer(const Known& message);
  void manage_sessions();
  void review();
  void cheat();
  std::span<const Ref> keep(const Ref& ref) { return {&named_.emplace_back(ref), 1}; }

  Host& host_;
  Dice& dice_;
  const Cast& cast_;
  /// What the drafts being written point to.
  std::deque<Ref> named_;
};

std::vector<Part> parts();

class Operator {
 public:
  Operator(Host& host, Dice& dice, Cast& cast);

  void act();
  /// Enrols the agent if it is not, gives it a new key, and ends its quarantine.
  void restore(Agent& agent);
  void reload(const std::string& policy);

  Client client;

 private:
  void issue_key(Agent& agent, std::string_view verb, Duration lifetime);
  void recall(const Agent& agent);

  Host& host_;
  Dice& dice_;
  Cast& cast_;
};

}  // namespace sealbus::simulation
