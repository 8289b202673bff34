#pragma once

#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>

#include "sealbus/client.hpp"

namespace sealbus::console {

/// The commands that wait for one approver, whose key signs the decisions.
class Inbox {
 public:
  using Describe = std::function<nlohmann::json(const Hold&)>;

  /// Throws `not_approver` for the operator's key.
  Inbox(Client approver, Describe describe);

  [[nodiscard]] const std::string& name() const { return approver_.name(); }
  /// Grows with each new hold, so the page knows when to list them again.
  std::uint64_t notices();
  /// The oldest `holds`, each with its `digest`, and the `count` of all.
  nlohmann::json list();
  /// Signs nothing unless `digest`, which the person was shown, is that command's.
  void decide(Id id, std::string_view digest, bool approves);

 private:
  Client approver_;
  Describe describe_;
  std::mutex mutex_;
  Subscription subscription_;
  std::uint64_t notices_ = 0;
};

}  // namespace sealbus::console
