#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "admin/operator.hpp"
#include "demo/fixtures.hpp"

namespace sealbus::demo {

/// Makes the folder for a demo and returns it: `wanted`, which must be new or empty.
std::filesystem::path claim_folder(const std::filesystem::path& wanted);
/// The first of `base`, `base-2`, ... that does not exist yet.
std::filesystem::path claim_fresh_folder(const std::filesystem::path& base);

/// A command that reached the executor and ran.
struct Execution {
  std::string tool;
  nlohmann::json arguments;

  [[nodiscard]] bool has(const char* argument, std::string_view value) const;
};

/// A new bus with its broker, and the one executor that all tools run in.
class Stage {
 public:
  Stage(const std::filesystem::path& folder, Guard guard);

  /// Enrols a new agent and connects it with its own key. Any thread may call it.
  Client hire(const std::string& name, const std::string& role);
  /// What has run since the last call.
  std::vector<Execution> take_executions();
  /// Where the tools keep the file that agents know by this path.
  [[nodiscard]] std::filesystem::path file(std::string_view path) const;
  [[nodiscard]] const std::filesystem::path& folder() const { return bus_.root; }
  admin::Operator& admin() { return operator_; }

 private:
  std::string execute(const Command& command);

  broker::BusDirectory bus_;
  broker::BackgroundBroker broker_;
  admin::Operator operator_;
  Client executor_;
  std::mutex mutex_;
  std::vector<Execution> executions_;
  std::vector<std::jthread> serving_;
};

}  // namespace sealbus::demo
