#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "broker/broker.hpp"
#include "sealbus/sealbus.hpp"

namespace sealbus::admin {
class Operator;
}

namespace sealbus::test {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

/// Only a failing test ever waits this long.
inline constexpr Duration patience = 30s;

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A loopback endpoint that was free a moment ago.
std::string free_endpoint();

/// A real broker, socket and database in a temporary bus directory. The broker runs on a thread.
class Bus {
 public:
  /// The policy needs no `listen`.
  explicit Bus(std::string_view policy);
  ~Bus();

  /// Adds the agent the first time. Its role is its name unless one is given.
  Client connect(const std::string& name, const std::string& role = {});
  std::filesystem::path add(const std::string& name, const std::string& role = {});

  admin::Operator& admin();
  nlohmann::json ask(std::string_view verb);
  nlohmann::json ask(std::string_view verb, const nlohmann::json& arguments);
  void reload(std::string_view policy);

  void stop();
  void start();
  void restart();

  [[nodiscard]] const broker::BusDirectory& directory() const { return directory_; }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

 private:
  [[nodiscard]] std::string with_listen(std::string_view policy) const;

  TempDir temp_;
  broker::BusDirectory directory_{temp_.path()};
  std::string endpoint_ = free_endpoint();
  std::optional<broker::BackgroundBroker> broker_;
  std::unique_ptr<admin::Operator> admin_;
};

/// Serves a tool on a thread for as long as it lives.
class Executor {
 public:
  Executor(Client client, std::string tool, ToolHandler handler);

 private:
  Client client_;
  std::jthread thread_;
};

/// The next message. Throws if none comes.
Message take(Subscription& subscription);
/// The Error that the action throws. Throws something else if it succeeds.
Error error_of(const std::function<void()>& action);
/// Polls until the condition holds. Throws if it never does.
void eventually(const std::function<bool()>& condition, Duration within = patience);

}  // namespace sealbus::test

#define CHECK_FAILS(expected_code, ...) \
  CHECK_EQ(::sealbus::test::error_of([&] { __VA_ARGS__; }).code(), std::string(expected_code))
