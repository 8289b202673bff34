#include "console/presence.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "client/connection.hpp"

namespace sealbus::console {
namespace {

/// Long enough for the reconnection that follows a key's rotation.
constexpr Duration reconnect_patience = std::chrono::milliseconds(500);

}  // namespace

Presence::Presence(const std::filesystem::path& key_file, std::string address)
    : address_(std::move(address)),
      connection_(std::make_shared<client::Connection>(key_file, ConnectOptions{.address = address_})) {}

Presence::~Presence() { connection_->shut_down(Duration::zero()); }

const std::string& Presence::name() const { return connection_->name(); }

void Presence::require() const {
  auto lock = connection_->lock();
  connection_->catch_up();
  if (connection_->wait(lock, client::after(reconnect_patience), [&] { return connection_->is_online(); }))
    return;
  throw Error(code::no_broker(fmt::format("The broker at {} cannot be reached.", printable(address_)),
                              "Start it with `sealbus serve`. The console reconnects by itself."));
}

}  // namespace sealbus::console
