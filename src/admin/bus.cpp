#include "admin/bus.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "policy/load.hpp"
#include "transport/listener.hpp"

namespace sealbus::admin {

namespace fs = std::filesystem;

constexpr std::string_view listen_file = "listen";

std::vector<std::string> addresses_for(const policy::Policy& policy, const std::string& bound) {
  return policy.advertise.empty() ? std::vector{transport::dialable(bound)} : policy.advertise;
}

identity::BusCard create_bus(const BusDirectory& bus, const std::string& policy_text) {
  for (const auto& path :
       {bus.key_file(operator_name), bus.key_file(broker_name), bus.card_file(), bus.data() / "db"}) {
    if (fs::exists(path)) {
      throw Error(code::already_exists(
          fmt::format("There is a bus here already: {} exists.", printable(path.string())),
          "Use it as it is, or choose another folder with --dir."));
    }
  }
  const bool has_policy = fs::exists(bus.policy_file());
  const auto policy =
      policy::load_policy(has_policy ? bus.read_policy() : policy_text, bus.policy_file().string())
          .or_throw();

  std::error_code reported_below;
  fs::create_directories(bus.root, reported_below);
  if (::mkdir(bus.keys().c_str(), 0700) != 0 && errno != EEXIST) throw_io_error("create", bus.keys());
  if (!has_policy) create_file(bus.policy_file(), policy_text, 0644);

  const auto operator_key = identity::SecretKey::generate();
  const auto broker_key = identity::SecretKey::generate();
  identity::BusCard card{
      {}, addresses_for(*policy, policy->listen), broker_key.public_key(), operator_key.public_key()};
  identity::fill_random(card.id);
  identity::save_key_file(bus.key_file(operator_name), {std::string(operator_name), operator_key, card});
  identity::save_key_file(bus.key_file(broker_name), {std::string(broker_name), broker_key, card});
  identity::save_bus_card(bus.card_file(), card);
  return card;
}

identity::PublicKey create_key(const identity::BusCard& card, const std::string& name, const fs::path& path) {
  require_agent_name(name);
  const auto key = identity::SecretKey::generate();
  identity::save_key_file(path, {name, key, card});
  return key.public_key();
}

void record_listen(const BusDirectory& bus, std::string_view listen) {
  fs::remove(bus.data() / listen_file);
  create_file(bus.data() / listen_file, listen, 0600);
}

std::optional<std::string> recorded_listen(const BusDirectory& bus) {
  if (::access((bus.data() / listen_file).c_str(), R_OK) != 0) return std::nullopt;
  return read_file(bus.data() / listen_file, limits::policy_bytes);
}

}  // namespace sealbus::admin
