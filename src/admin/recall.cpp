#include "admin/recall.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "base/limits.hpp"

namespace sealbus::admin {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

/// Each question is logged, so they come less and less often.
void poll(Duration timeout, const std::function<bool()>& is_done) {
  const auto deadline = std::chrono::steady_clock::now() + std::min(timeout, limits::longest_duration);
  for (Duration pause = 20ms; !is_done() && std::chrono::steady_clock::now() < deadline;
       pause = std::min<Duration>(pause * 3 / 2, 1s)) {
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

json recall(Operator& admin, json terms) {
  auto shown = json::object();
  if (terms.contains("limit")) shown["limit"] = terms["limit"];
  terms.erase("limit");
  const std::string id = admin.ask("recall", terms).at("recall");
  poll(limits::longest_duration, [&] {
    return std::ranges::none_of(
        admin.ask("recall.list", json::object(), limits::longest_duration).at("recalls"),
        [&](const json& one) { return one["recall"] == id && one["state"] == "tagging"; });
  });
  shown["id"] = id;
  return admin.ask("recall.show", shown, limits::longest_duration);
}

json recover(Operator& admin, const json& which, Duration timeout) {
  std::set<std::string> recovered;
  const auto asked = admin.ask("recall.recover", which);
  for (const auto& agent : asked.at("agents")) recovered.insert(agent["name"].get<std::string>());
  json remaining;
  poll(timeout, [&] {
    remaining = admin.ask("recall.exposed", which).at("agents");
    return std::ranges::none_of(remaining, [](const json& agent) { return agent["state"] == "resetting"; });
  });
  for (const auto& agent : remaining) recovered.erase(agent["name"].get<std::string>());
  return {{"recovered", recovered}, {"remaining", remaining}};
}

}  // namespace sealbus::admin
