#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace sealbus::test {

/// A PostgreSQL primary and its synchronous standby on two loopback ports, in a folder that goes with them.
/// They never outlive the thread that starts them. Started by root, they run as the user nobody.
class Postgres {
 public:
  Postgres(const std::filesystem::path& parent, const std::array<std::uint16_t, 2>& ports);
  Postgres(const Postgres&) = delete;
  ~Postgres();

  /// For `[cluster]`: both hosts, and a role that only owns its database. The password is in a passfile.
  [[nodiscard]] std::string database() const;
  /// Asks the primary as its superuser, without waiting for the standby. Returns the first value, if any.
  std::string ask(const std::string& sql) const;
  /// Changes a setting of the primary, and returns once new statements see it.
  void set(const std::string& name, const std::string& value) const;

  void stop_standby();
  /// Returns once it is synchronous.
  void start_standby();
  /// The primary crashes, the standby is promoted, and a new standby takes the primary's place.
  void fail_over();

 private:
  struct Server {
    std::filesystem::path data;
    std::uint16_t port = 0;
    pid_t pid = 0;
  };

  void set_up();
  void tear_down();
  [[nodiscard]] std::string address(const Server& server, std::string_view user) const;
  pid_t spawn(std::vector<std::string> words) const;
  void run(std::vector<std::string> words) const;
  void start(Server& server, const Server& upstream) const;
  static void crash(Server& server);
  void clone_primary();
  void await(const std::string& condition) const;
  void write(const std::filesystem::path& path, const std::string& text) const;

  std::filesystem::path folder_;
  uid_t user_;
  gid_t group_;
  Server primary_;
  Server standby_;
};

}  // namespace sealbus::test
