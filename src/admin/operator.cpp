#include "admin/operator.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "policy/load.hpp"
#include "transport/listener.hpp"

namespace sealbus::admin {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration lock_patience = 60s;
constexpr Duration start_patience = 2s;
constexpr Duration takeover_patience = 8s;
constexpr Duration retry_pause = 10ms;

bool is_key_of(const BusDirectory& bus, const identity::KeyFile& key) {
  return fs::exists(bus.card_file()) && identity::load_bus_card(bus.card_file()).id == key.bus.id;
}

/// Where the directory's broker listens, waiting a moment for one that is being started.
std::string await_serving(const BusDirectory& bus) {
  if (const auto policy = bus.served_at() ? nullptr : bus.cluster_policy())
    return broker::addresses_of_cluster(*policy);
  const auto started = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(retry_pause)) {
    const auto address = bus.served_at();
    const auto waited = std::chrono::steady_clock::now() - started;
    if (address && !address->empty()) return *address;
    if (waited > (address ? lock_patience : start_patience)) {
      throw Error(
          code::no_broker(fmt::format("No broker is serving {}.", printable(fs::absolute(bus.root).string())),
                          "Start one with `sealbus serve`."));
    }
  }
}

/// Whether the broker of this key's bus would run in this directory, as opposed to on another host.
bool is_home_of(const BusDirectory& bus, const identity::KeyFile& key) {
  return ::access(bus.key_file(broker_name).c_str(), R_OK) == 0 && is_key_of(bus, key);
}

/// A cluster may be between two leaders.
ConnectOptions options_for(const identity::KeyFile& key, std::string address) {
  const bool has_choice =
      address.empty() ? key.bus.addresses.size() > 1 : address.find(", ") != std::string::npos;
  return {std::move(address), has_choice ? takeover_patience : ConnectOptions().patience};
}

fs::path operator_key_file(const BusDirectory& bus, fs::path chosen) {
  if (!chosen.empty()) return chosen;
  // Says that there is no bus, if that is why there is no key.
  if (!fs::exists(bus.key_file(operator_name))) static_cast<void>(bus.read_policy());
  return bus.key_file(operator_name);
}

}  // namespace

Client connect(const BusDirectory& bus, const fs::path& key_file) {
  const auto key = identity::load_key_file(key_file);
  std::error_code no_keys_here;
  const bool is_local =
      fs::equivalent(fs::absolute(key_file).parent_path(), bus.keys(), no_keys_here) && is_home_of(bus, key);
  return Client(key_file, options_for(key, is_local ? await_serving(bus) : std::string()));
}

Operator::Operator(BusDirectory bus, Needs needs, fs::path key_file)
    : bus_(std::move(bus)),
      key_file_(operator_key_file(bus_, std::move(key_file))),
      key_(identity::load_key_file(key_file_)),
      address_(find_broker(needs)),
      client_(key_file_, options_for(key_, address_)) {
  // Connecting may have brought the file up to date.
  reload_key();
}

std::string Operator::find_broker(Needs needs) {
  if (!is_home_of(bus_, key_)) return {};
  const auto deadline = std::chrono::steady_clock::now() + lock_patience;
  while (needs == Needs::data && !bus_.served_at() && !bus_.cluster_policy()) {
    try {
      return borrowed_.emplace(bus_, broker::Mode::borrowed).endpoint();
    } catch (const Error& error) {
      if (code::bus_in_use != error.code() || std::chrono::steady_clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(retry_pause);
  }
  return await_serving(bus_);
}

std::string Operator::address() const {
  return address_.empty() ? fmt::format("{}", fmt::join(key_.bus.addresses, ", ")) : address_;
}

identity::BusCard Operator::card() const {
  auto card = key_.bus;
  if (address_.empty()) return card;
  // While a broker serves, the file may be in the middle of an edit.
  const auto policy = policy::load_policy(bus_.read_policy(), "sealbus.toml");
  if (policy) card.addresses = addresses_for(**policy, borrowed_ ? (*policy)->listen : address_);
  return card;
}

nlohmann::json Operator::ask(std::string_view verb, const nlohmann::json& arguments, Duration timeout,
                             const std::stop_token& stop) {
  std::string text;
  try {
    text = arguments.dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error(
        code::invalid_input("An argument is not UTF-8 text.", "Give it, or save its file, as UTF-8."));
  }
  return nlohmann::json::parse(client_.control(verb, text, timeout, stop));
}

}  // namespace sealbus::admin
