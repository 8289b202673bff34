#pragma once

#include <filesystem>

#include "cluster/shared_log.hpp"

namespace sealbus::cluster {

/// Moves a whole bus out of the shared log or into it, with no broker's help.
class Transfer {
 public:
  /// `purpose` shows in `status`.
  Transfer(const policy::Cluster& settings, const std::string& bus, const std::string& purpose);

  /// Throws `bus_in_use` while a broker leads.
  void require_stopped();
  /// Makes `directory` a database that stands alone, with all that has been acknowledged. False, and no
  /// database, if the shared log is empty.
  bool download(const std::filesystem::path& directory);
  void download_or_throw(const std::filesystem::path& directory);
  /// Replaces the log that was downloaded, unless it has changed since, with the closed database in
  /// `directory`. That then is a node's copy of it.
  void upload(const std::filesystem::path& directory);

 private:
  SharedLog log_;
  Outlook downloaded_;
};

}  // namespace sealbus::cluster
