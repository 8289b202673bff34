#include "transport/dialer.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <mutex>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "transport/socket.hpp"

namespace sealbus::transport {
namespace {

/// One I/O thread for all of a process's clients, for as long as there are any.
std::shared_ptr<zmq::context_t> shared_context() {
  static std::mutex mutex;
  static std::weak_ptr<zmq::context_t> current;
  // A forked child has no I/O thread, so its own clients need a new context.
  [[maybe_unused]] static const int on_fork = ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                                                               [] {
                                                                 current.reset();
                                                                 mutex.unlock();
                                                               });
  const std::scoped_lock lock(mutex);
  auto context = current.lock();
  if (!context) current = context = std::make_shared<zmq::context_t>(make_context());
  return context;
}

}  // namespace

struct Dialer::Sockets {
  explicit Sockets(const std::string& address)
      : dealer(make_socket(*context, zmq::socket_type::dealer, address)) {}

  std::shared_ptr<zmq::context_t> context = shared_context();
  zmq::socket_t dealer;
  int descriptor = dealer.get(zmq::sockopt::fd);
  Monitor monitor{*context, dealer,
                  ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH};
};

Dialer::Dialer(const identity::SecretKey& key, const std::string& address,
               const identity::Bytes32& server_key) try
    : sockets_(std::make_unique<Sockets>(address)) {
  auto& dealer = sockets_->dealer;
  dealer.set(zmq::sockopt::curve_serverkey, bytes_of(server_key));
  dealer.set(zmq::sockopt::curve_publickey, bytes_of(key.public_key().curve));
  dealer.set(zmq::sockopt::curve_secretkey, bytes_of(key.curve_secret()));
  dealer.set(zmq::sockopt::maxmsgsize, std::int64_t{4 * limits::frame_bytes});
  // Credit and the window of unacknowledged trees bound both queues.
  dealer.set(zmq::sockopt::sndhwm, 0);
  dealer.set(zmq::sockopt::rcvhwm, 0);
  dealer.connect(address);
} catch (const zmq::error_t& error) {
  throw Error(code::no_broker(fmt::format("Cannot dial {}: {}.", printable(address), error.what()),
                              error.num() == EMFILE
                                  ? "Raise the limit on open files."
                                  : "Check `address` in the key file, such as tcp://HOST:PORT."));
}

Dialer::~Dialer() = default;

void Dialer::send(const wire::Buffer& frame) { transport::send(sockets_->dealer, to_message(frame)); }

std::optional<wire::Buffer> Dialer::receive() {
  zmq::message_t part;
  if (!transport::receive(sockets_->dealer, part)) return std::nullopt;
  return to_buffer(part);
}

bool Dialer::has_input() {
  int events = 0;
  std::size_t size = sizeof events;
  return zmq_getsockopt(sockets_->dealer.handle(), ZMQ_EVENTS, &events, &size) != 0 ||
         (events & ZMQ_POLLIN) != 0;
}

std::optional<Dialer::Trouble> Dialer::trouble() {
  const auto event = sockets_->monitor.next();
  if (!event) return std::nullopt;
  if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return Trouble::key_refused;
  return event->kind == ZMQ_EVENT_DISCONNECTED ? Trouble::hung_up : Trouble::nobody_there;
}

int Dialer::frames_descriptor() const { return sockets_->descriptor; }
int Dialer::trouble_descriptor() const { return sockets_->monitor.descriptor(); }

}  // namespace sealbus::transport
