#include "client/errand.hpp"

#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "client/exchange.hpp"

namespace sealbus::client {

Errand::Errand(identity::KeyFile key, const ConnectOptions& options)
    : connection_(std::make_shared<Connection>(identity::KeyWatcher(std::move(key)), options)) {}

Errand::~Errand() { connection_->shut_down({}); }

void Errand::submit(std::string_view verb, const identity::Certificate& certificate) {
  const nlohmann::json arguments{{"public_key", certificate.key.hex()},
                                 {"signature", identity::to_hex(certificate.signature)}};
  order(*connection_, verb, arguments.dump(), {.timeout = limits::handshake});
}

identity::BusCard Errand::card() const {
  const auto lock = connection_->lock();
  return connection_->opener().card();
}

}  // namespace sealbus::client
