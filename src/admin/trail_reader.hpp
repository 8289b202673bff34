#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <stop_token>

#include "admin/operator.hpp"

namespace sealbus::admin {

/// Reads the audit trail a page at a time. Following, it asks at most once a second, and the broker keeps
/// each request until there is something to say.
class TrailReader {
 public:
  /// `query` has the filters of `audit.list`. Without `follows`, the trail ends where it did at the first
  /// page.
  TrailReader(Operator& admin, nlohmann::json query, bool follows)
      : admin_(admin), query_(std::move(query)), follows_(follows) {}

  /// The next rows, which may be none, or nothing at the end. Throws `cancelled` once stopped.
  std::optional<nlohmann::json> next(const std::stop_token& stop = {});

 private:
  Operator& admin_;
  nlohmann::json query_;
  bool follows_;
  bool is_caught_up_ = false;
  std::chrono::steady_clock::time_point asked_;
};

}  // namespace sealbus::admin
