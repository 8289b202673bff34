#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "admin/bus.hpp"
#include "broker/broker.hpp"
#include "sealbus/client.hpp"

namespace sealbus::admin {

/// A key in the bus's own keys/ folder dials the broker that serves the directory, so a changed `listen` does
/// not strand it. Any other key dials the address in its file.
Client connect(const BusDirectory& bus, const std::filesystem::path& key_file);

struct KeyOptions {
  /// The agent made its own key, so no key file is written here.
  std::optional<identity::PublicKey> public_key;
  std::optional<Duration> ttl;
};

struct IssuedKey {
  identity::KeyId id;
  Time expires;
  /// Empty for a key that the agent made.
  std::filesystem::path file;
};

/// The operator's connection. When no broker serves the directory it runs one for the moment, so every
/// request is signed, judged and logged in the one way.
class Operator {
 public:
  enum class Needs : std::uint8_t { data, running_broker };

  /// By default with keys/operator.key.
  explicit Operator(BusDirectory bus, Needs needs = Needs::data, std::filesystem::path key_file = {});

  /// docs/protocol.md lists the verbs.
  nlohmann::json ask(std::string_view verb, const nlohmann::json& arguments = nlohmann::json::object(),
                     Duration timeout = std::chrono::seconds(30), const std::stop_token& stop = {});

  IssuedKey add_agent(const std::string& name, const std::string& role, const KeyOptions& options = {});
  /// Replaces the agent's key file, which its running clients then pick up.
  IssuedKey rotate_key(const std::string& name, Duration grace, const KeyOptions& options = {});
  /// Also deletes its key file here.
  void remove_agent(const std::string& name);

  [[nodiscard]] const identity::KeyFile& key() const { return key_; }
  /// Where this connection reaches the broker.
  [[nodiscard]] std::string address() const;
  /// What new key files hold.
  [[nodiscard]] identity::BusCard card() const;

 private:
  std::string find_broker(Needs needs);
  IssuedKey issue(std::string_view verb, const std::string& name, nlohmann::json arguments,
                  const KeyOptions& options);

  BusDirectory bus_;
  std::filesystem::path key_file_;
  identity::KeyFile key_;
  std::optional<broker::BackgroundBroker> borrowed_;
  /// Empty away from the bus's directory, where the key file says it.
  std::string address_;
  Client client_;
};

}  // namespace sealbus::admin
