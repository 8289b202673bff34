#pragma once

#include "broker/bus_directory.hpp"
#include "harness/site.hpp"
#include "sealbus/client.hpp"
#include "systems/system.hpp"

namespace sealbus::bench {

/// The tag on every message.
inline constexpr const char* bench_tag = "web";

/// A real `sealbus serve` with default settings. Each agent is named after its role and a number.
class Sealbus : public System {
 public:
  /// Lines for the policy, which follow its `listen`.
  using MorePolicy = std::function<std::string(const std::string& listen)>;

  /// Enrols the traffic's publishers and subscribers.
  Sealbus(const Settings& settings, const Traffic& traffic, const MorePolicy& more = {});

  [[nodiscard]] std::unique_ptr<Publisher> publisher(std::size_t number) const override;
  [[nodiscard]] std::unique_ptr<Subscriber> subscriber(std::size_t number) const override;
  [[nodiscard]] const Process& server() const override { return *server_; }

  /// A subscriber that begins with the oldest stored message and takes so many.
  [[nodiscard]] std::unique_ptr<Subscriber> late_subscriber(std::size_t number, std::size_t messages) const;

  /// Adds the agents ROLE-0, ROLE-1 and so on.
  void enrol(const std::string& role, std::size_t count) const;
  [[nodiscard]] Client connect(std::string_view role, std::size_t number = 0) const;
  /// One of the command line's verbs in this bus.
  [[nodiscard]] Program command(std::vector<std::string> arguments) const;
  [[nodiscard]] const broker::BusDirectory& bus() const { return bus_; }

  void kill();
  /// Returns once it listens.
  void serve();

 private:
  Traffic traffic_;
  std::filesystem::path program_;
  Site site_;
  broker::BusDirectory bus_;
  std::unique_ptr<Process> server_;
};

/// Also the name of a subscriber's group.
std::string agent_name(std::string_view role, std::size_t number);

}  // namespace sealbus::bench
