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
  /// The key lives this long and renews itself, or with zero does not. A rotation keeps what was set before.
  std::optional<Duration> renew;
};

struct TokenOptions {
  std::string role;
  /// Of its agents' names. By default the role.
  std::string prefix;
  std::uint32_t count = 1;
  Duration ttl = std::chrono::hours(1);
  Duration renew{};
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
  /// Asks the agents of a role, or of all, to renew. With `files`, replaces the key files here instead.
  void rotate_fleet(const std::string& role, Duration grace, bool files = false);
  identity::KeyFile add_token(const TokenOptions& options);
  IssuedKey add_operator(const std::string& name, identity::Grants grants, const KeyOptions& options = {});
  void remove_operator(const std::string& name, bool with_issued);
  /// Also deletes its key file here.
  void remove_agent(const std::string& name);

  [[nodiscard]] const identity::KeyFile& key() const { return key_; }
  [[nodiscard]] const std::filesystem::path& key_file() const { return key_file_; }
  void reload_key() { key_ = identity::load_key_file(key_file_); }
  [[nodiscard]] const BusDirectory& bus() const { return bus_; }
  /// Where this connection reaches the broker.
  [[nodiscard]] std::string address() const;
  /// What new key files hold.
  [[nodiscard]] identity::BusCard card() const;

 private:
  std::string find_broker(Needs needs);
  void require_no_file(const std::string& name, const KeyOptions& options, std::string_view advice) const;
  /// Signs the certificate, and adds it to the arguments.
  void certify(identity::Certificate certificate, nlohmann::json& arguments) const;
  IssuedKey issue(std::string_view verb, identity::Certificate certificate, nlohmann::json arguments,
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
