#pragma once

#include <functional>
#include <stop_token>

#include "cluster/leadership.hpp"

namespace sealbus::cluster {

/// How a node that does not lead is doing.
struct Standing {
  /// It is in touch with the database and has caught up, so it could take over.
  bool is_ready = false;
  std::int64_t epoch = 0;
  /// In rows.
  std::int64_t lag = 0;
};

/// One broker's part in a cluster: it follows the shared log, and leads when nobody else does.
class Member {
 public:
  /// Throws if the database cannot be reached or is unsafe, or `directory` has data that is no copy.
  Member(const Seat& seat, const std::filesystem::path& directory);

  /// Calls `lead` for each term that it wins, which should return only when stopped, and `report` often in
  /// between. It outlasts the database's failures and repairs its copy. What only an operator can mend
  /// throws.
  void run(const std::stop_token& stop, const std::function<void(Leadership&)>& lead,
           const std::function<void(const Standing&)>& report);

 private:
  /// One step. False if there is more to do at once.
  bool follow(const std::function<void(Leadership&)>& lead);
  void take_over(const Outlook& outlook, const std::function<void(Leadership&)>& lead);
  void give_up_diverged(const Outlook& outlook);
  void recover_from(const Error& error);

  Copy copy_;
  SharedLog log_;
  Standing standing_;
  /// Why the copy must be rebuilt, until that has begun.
  std::optional<Error> damage_;
  bool is_rebuilding_ = false;
  std::int64_t announced_epoch_ = 0;
  std::string last_trouble_;
};

}  // namespace sealbus::cluster
