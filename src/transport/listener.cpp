#include "transport/listener.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "transport/doorbell.hpp"
#include "transport/socket.hpp"
#include "wire/frame.hpp"

namespace sealbus::transport {
namespace {

using namespace std::chrono_literals;
using Instant = std::chrono::steady_clock::time_point;

constexpr int zap_enforce_domain = 93;  // a draft option, which works and fails closed
constexpr Duration probe_interval = 10ms;
constexpr Duration probe_period = 2s;

/// ZeroMQ generates routing ids as a zero byte and a number.
using RoutingId = std::array<char, 1 + sizeof(std::uint32_t)>;

[[noreturn]] void cannot_listen(const std::string& endpoint, std::string_view cause) {
  throw Error(code::cannot_listen(
      fmt::format("Cannot listen at {}: {}.", printable(endpoint), cause),
      "Stop the program that uses it, or change `listen` under [broker] in sealbus.toml."));
}

/// An ipc bind deletes whatever is at its path.
void check_ipc_path(const std::string& endpoint) {
  constexpr std::string_view scheme = "ipc://";
  if (!endpoint.starts_with(scheme)) return;
  const auto path = endpoint.substr(scheme.size());
  if (!std::filesystem::exists(path)) return;
  if (!std::filesystem::is_socket(path)) cannot_listen(endpoint, "a file is in the way");

  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const File probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(probe.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    cannot_listen(endpoint, std::strerror(EADDRINUSE));
  }
}

std::string with_loopback_for(std::string endpoint, std::string_view host) {
  const auto prefix = fmt::format("tcp://{}:", host);
  return endpoint.starts_with(prefix) ? endpoint.replace(0, prefix.size(), "tcp://127.0.0.1:") : endpoint;
}

/// A ROUTER counts its routing ids up from rand(), which ZeroMQ never seeds. A client may choose an id of the
/// same form, and ZeroMQ neither tells us so nor survives generating it too. So the ids must be secret.
zmq::socket_t make_router(zmq::context_t& context, const std::string& endpoint) {
  std::array<std::uint8_t, sizeof(unsigned)> seed{};
  identity::fill_random(seed);
  std::srand(std::bit_cast<unsigned>(seed));
  return make_socket(context, zmq::socket_type::router, endpoint);
}

}  // namespace

struct Listener::Sockets {
  struct Connection {
    Caller caller;
    std::string user_id;
    int descriptor = -1;
  };

  Sockets(const std::string& endpoint, Admit admission)
      : admit(std::move(admission)), router(make_router(context, endpoint)) {}

  void answer_handshakes();
  void note_disconnects();
  const Connection* identify(const zmq::message_t& routing_id, zmq::message_t& frame);
  void lose(std::uint32_t number);

  Admit admit;
  zmq::context_t context = make_context();
  // Without a handler CURVE admits any key, so this one is bound first and closed last.
  zmq::socket_t zap = make_socket(context, zmq::socket_type::router);
  zmq::socket_t router;
  Monitor monitor{context, router, ZMQ_EVENT_DISCONNECTED};
  int zap_descriptor = zap.get(zmq::sockopt::fd);
  int router_descriptor = router.get(zmq::sockopt::fd);

  std::unordered_map<std::uint32_t, Connection> connections;
  /// A disconnect names only a descriptor, which may be in use again. A failing send settles it.
  std::unordered_map<std::uint32_t, Instant> suspects;
  Instant next_probe;
  std::vector<std::uint32_t> lost;
  /// Ids that a second connection has turned up with. They are never served again.
  std::unordered_set<std::uint32_t> usurped;
};

void Listener::Sockets::answer_handshakes() {
  enum Part : std::size_t { routing_id, delimiter, version, request_id, mechanism = 7, client_key, count };
  for (std::vector<zmq::message_t> parts; transport::receive(zap, parts.emplace_back());) {
    if (parts.back().more()) continue;
    std::optional<identity::PublicKey> key;
    identity::Bytes32 curve_key;
    if (parts.size() == count && parts[mechanism].to_string_view() == "CURVE" &&
        parts[client_key].size() == curve_key.size()) {
      std::memcpy(curve_key.data(), parts[client_key].data(), curve_key.size());
      key = admit(curve_key);
    }
    for (const auto part : {routing_id, delimiter, version, request_id}) {
      transport::send(zap, std::move(parts.at(part)), true);
    }
    transport::send(zap, zmq::message_t(std::string_view(key ? "200" : "400")), true);
    transport::send(zap, {}, true);
    transport::send(zap, zmq::message_t(key ? key->hex() : std::string()), true);
    transport::send(zap, {});
    parts.clear();
  }
}

void Listener::Sockets::note_disconnects() {
  while (const auto event = monitor.next()) {
    for (const auto& [number, connection] : connections) {
      if (connection.descriptor == static_cast<int>(event->value)) {
        suspects[number] = std::chrono::steady_clock::now() + probe_period;
      }
    }
  }
}

const Listener::Sockets::Connection* Listener::Sockets::identify(const zmq::message_t& routing_id,
                                                                 zmq::message_t& frame) {
  // A routing id that a client chose could be guessed by another.
  const char* user_id = zmq_msg_gets(frame.handle(), "User-Id");
  if (user_id == nullptr || routing_id.size() != sizeof(RoutingId) || *routing_id.data<char>() != 0)
    return nullptr;
  std::uint32_t number = 0;
  std::memcpy(&number, routing_id.data<char>() + 1, sizeof number);

  if (const auto known = connections.find(number); known != connections.end()) {
    if (known->second.user_id == user_id) return &known->second;
    usurped.insert(number);
    lose(number);
  }
  if (usurped.contains(number)) return nullptr;
  std::array<std::uint8_t, 64> bytes{};
  const auto key = identity::from_hex(user_id, bytes) ? identity::PublicKey::from_bytes(bytes) : std::nullopt;
  if (!key) return nullptr;
  return &(
      connections[number] = {{number, key->id(), *key}, user_id, zmq_msg_get(frame.handle(), ZMQ_SRCFD)});
}

void Listener::Sockets::lose(std::uint32_t number) {
  connections.erase(number);
  lost.push_back(number);
}

Listener::Listener(const identity::SecretKey& key, const std::string& endpoint, Admit admit)
    : sockets_(std::make_unique<Sockets>(endpoint, std::move(admit))) {
  sockets_->zap.set(zmq::sockopt::rcvhwm, 0);
  sockets_->zap.bind("inproc://zeromq.zap.01");
  sockets_->answer_handshakes();

  auto& router = sockets_->router;
  const int enforce = 1;
  if (zmq_setsockopt(router.handle(), zap_enforce_domain, &enforce, sizeof enforce) != 0)
    throw zmq::error_t();
  router.set(zmq::sockopt::zap_domain, "sealbus");
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, bytes_of(key.curve_secret()));
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::maxmsgsize, std::int64_t{limits::frame_bytes});
  router.set(zmq::sockopt::sndhwm, static_cast<int>(limits::unsent_frames));
  router.set(zmq::sockopt::rcvhwm, static_cast<int>(limits::unread_frames));
  router.set(zmq::sockopt::handshake_ivl, static_cast<int>(limits::handshake.count()));
  router.set(zmq::sockopt::backlog, SOMAXCONN);
  check_ipc_path(endpoint);
  try {
    router.bind(with_loopback_for(endpoint, "localhost"));
  } catch (const zmq::error_t& error) {
    cannot_listen(endpoint, error.what());
  }
}

Listener::~Listener() = default;

std::string Listener::endpoint() const { return sockets_->router.get(zmq::sockopt::last_endpoint); }

bool Listener::wait(Duration timeout, int doorbell) {
  auto& sockets = *sockets_;
  const auto [frames, handshakes, disconnects, rung] = wait_readable(
      sockets.suspects.empty() ? timeout : std::min(timeout, probe_interval), sockets.router_descriptor,
      sockets.zap_descriptor, sockets.monitor.descriptor(), doorbell);
  if (handshakes) sockets.answer_handshakes();
  if (disconnects) sockets.note_disconnects();
  return rung;
}

std::optional<Inbound> Listener::receive() {
  zmq::message_t routing_id;
  zmq::message_t frame;
  while (transport::receive(sockets_->router, routing_id) && transport::receive(sockets_->router, frame)) {
    const auto* connection = sockets_->identify(routing_id, frame);
    const bool is_whole = !frame.more();
    while (frame.more() && transport::receive(sockets_->router, frame)) continue;
    if (connection != nullptr)
      return Inbound{connection->caller, is_whole ? to_buffer(frame) : wire::Buffer("")};
  }
  return std::nullopt;
}

void Listener::send(std::uint32_t connection, const wire::Buffer& frame) {
  if (frame.bytes().size() > limits::unannounced_bytes) {
    wire::Builder builder(64);
    send(connection, wire::response(builder, fb::CreatePong(builder, 0, frame.bytes().size())));
  }
  if (!sockets_->connections.contains(connection)) return;
  RoutingId routing_id{};
  std::memcpy(routing_id.data() + 1, &connection, sizeof connection);
  if (transport::send(sockets_->router, zmq::message_t(routing_id.data(), routing_id.size()), true)) {
    transport::send(sockets_->router, to_message(frame));
    return;
  }
  sockets_->lose(connection);
}

std::vector<std::uint32_t> Listener::take_lost() {
  auto& sockets = *sockets_;
  if (const auto now = std::chrono::steady_clock::now();
      !sockets.suspects.empty() && now >= sockets.next_probe) {
    sockets.next_probe = now + probe_interval;
    wire::Builder builder;
    const auto probe = wire::response(builder, fb::CreatePong(builder));
    std::erase_if(sockets.suspects, [&](const auto& suspect) {
      send(suspect.first, probe);
      return now >= suspect.second || !sockets.connections.contains(suspect.first);
    });
  }
  return std::exchange(sockets.lost, {});
}

std::string dialable(std::string endpoint) {
  for (const auto* anywhere : {"0.0.0.0", "*"}) endpoint = with_loopback_for(std::move(endpoint), anywhere);
  return endpoint;
}

}  // namespace sealbus::transport
