#include "admin/trail_reader.hpp"

#include "base/limits.hpp"
#include "base/pause.hpp"

namespace sealbus::admin {
namespace {

using namespace std::chrono_literals;

constexpr Duration pace = 1s;
constexpr Duration wait = 5min;

Id id_in(const nlohmann::json& text) { return parse_id(text.get<std::string>()).value_or(Id::none); }

}  // namespace

std::optional<nlohmann::json> TrailReader::next(const std::stop_token& stop) {
  if (is_caught_up_ && !follows_) return std::nullopt;
  if (is_caught_up_) {
    // The first request that waits goes out at once.
    if (query_.contains("wait_ms")) pause_until(asked_ + pace, stop);
    query_["wait_ms"] = wait.count();
  }
  asked_ = std::chrono::steady_clock::now();
  // A follower outlasts a restart of the broker, however long.
  auto page = admin_.ask("audit.list", query_, follows_ ? limits::longest_duration : 2 * wait, stop);
  query_["from"] = page.at("next");
  query_.emplace(follows_ ? "outcomes_from" : "to", page.at("end"));
  is_caught_up_ = id_in(page.at("next")) >= id_in(query_.value("to", page.at("end")));
  return std::move(page.at("rows"));
}

}  // namespace sealbus::admin
