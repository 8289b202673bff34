#pragma once

#include "admin/operator.hpp"
#include "faults/load.hpp"
#include "monitor/pulse.hpp"
#include "postgres/postgres.hpp"
#include "support/process.hpp"

namespace sealbus::test {

namespace fs = std::filesystem;

/// One for the whole suite, so its buses all share a database.
Postgres& postgres();

/// A `sealbus serve` with a bus directory of its own, as on another host.
struct Node {
  void start();
  /// Returns once it follows or leads.
  void join();
  void stop(int signal);
  [[nodiscard]] monitor::Pulse pulse() const;
  /// Runs a command in its directory.
  [[nodiscard]] Finished cli(Names words) const;
  [[nodiscard]] fs::path database() const { return directory.data() / "db"; }
  /// Whether any file of its data has the text.
  [[nodiscard]] bool stores(std::string_view text) const;

  TempDir temp;
  broker::BusDirectory directory{temp.path()};
  std::string endpoint = free_endpoint();
  std::optional<Process> process;
};

/// Three nodes, none of them started. `bus` is the operator's directory and runs no broker.
struct Nodes {
  explicit Nodes(std::string_view rules = load_policy);

  [[nodiscard]] std::string policy(const std::string& listen, std::string_view rules) const;
  /// Starts so many, of which the first leads.
  void start(std::size_t count);
  /// Waits until one does.
  Node& leader();
  Node& follower();

  /// `sql` has {} wherever the bus's id goes.
  [[nodiscard]] std::string ask_database(const std::string& sql) const;
  [[nodiscard]] bool database_stores(std::string_view text) const;
  /// Stops the load, and holds the shared log and each running node's copy against all that was promised.
  void check_promises(Load& load);

  Bus bus;
  std::string bus_id;
  std::array<Node, 3> nodes;
};

bool has_text(const std::string& text, std::string_view part);

}  // namespace sealbus::test
