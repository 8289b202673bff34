#include "transport/listener.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "transport/doorbell.hpp"
#include "transport/doorman.hpp"
#include "wire/frame.hpp"

namespace sealbus::transport {
namespace {

using namespace std::chrono_literals;
using Instant = Roster::Instant;

constexpr int zap_enforce_domain = 93;  // a draft option, which works and fails closed
constexpr Duration probe_interval = 10ms;
constexpr int zero_copy_receive = 10;  // another, for a context
/// About what ZeroMQ needs to queue a frame, apart from its bytes.
constexpr std::size_t queued_frame_bytes = 256;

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

/// Otherwise a part of a few bytes can keep a whole receive buffer, and bytes say little about memory.
zmq::context_t make_copying_context() {
  auto context = make_context();
  if (zmq_ctx_set(context.handle(), zero_copy_receive, 0) != 0) throw zmq::error_t();
  return context;
}

/// With CURVE's 33 bytes, and the flags and length before them.
std::size_t wire_bytes(const zmq::message_t& part) {
  const auto sealed = part.size() + 33;
  return sealed + (sealed > UINT8_MAX ? 9 : 2);
}

/// Counts `weight` as unread until ZeroMQ lets go of the frame, which it does to encrypt it.
wire::Buffer metered(const wire::Buffer& frame, const Roster::Connection& connection, std::size_t weight) {
  struct Load {
    Load(wire::Buffer bytes, const Roster::Connection& receiver, std::size_t counted)
        : frame(std::move(bytes)), meters{receiver.unread, receiver.party->unread}, weight(counted) {
      for (const auto& meter : meters) *meter += weight;
    }
    Load(const Load&) = delete;
    ~Load() {
      for (const auto& meter : meters) *meter -= weight;
    }

    wire::Buffer frame;
    std::array<Roster::Meter, 2> meters;
    std::size_t weight;
  };
  return {std::make_shared<const Load>(frame, connection, weight), frame.bytes()};
}

wire::Buffer make_probe() {
  wire::Builder builder(64);
  return wire::response(builder, fb::CreatePong(builder));
}

}  // namespace

struct Listener::Sockets {
  Sockets(const std::string& endpoint, Admit admit)
      : doorman(context, std::move(admit)),
        router(make_router(context, endpoint)),
        roster(context, router, !endpoint.starts_with("ipc://")) {}

  Roster::Connection* identify(const zmq::message_t& routing_id, zmq::message_t& frame);
  void send(std::uint32_t number, const wire::Buffer& frame, std::size_t weight);

  zmq::context_t context = make_copying_context();
  // Without a handler CURVE admits any key, so this one is bound first and closed last.
  Doorman doorman;
  zmq::socket_t router;
  Roster roster;
  int router_descriptor = router.get(zmq::sockopt::fd);
  wire::Buffer probe = make_probe();
  Instant next_probe;
};

Roster::Connection* Listener::Sockets::identify(const zmq::message_t& routing_id, zmq::message_t& frame) {
  const char* user_id = zmq_msg_gets(frame.handle(), "User-Id");
  if (user_id == nullptr) return nullptr;
  // A routing id that a client chose could be guessed by another.
  std::optional<std::uint32_t> number;
  if (routing_id.size() == sizeof(RoutingId) && *routing_id.data<char>() == 0)
    std::memcpy(&number.emplace(), routing_id.data<char>() + 1, sizeof(std::uint32_t));

  if (auto* known = number ? roster.find(*number) : nullptr) {
    if (known->user_id == user_id) return known;
    roster.lose(*number);
  }
  const auto pass = Doorman::read_pass(user_id);
  if (!pass) return nullptr;
  auto* connection = roster.claim(number, pass->key, pass->ticket, zmq_msg_get(frame.handle(), ZMQ_SRCFD));
  if (connection != nullptr) connection->user_id = user_id;
  return connection;
}

void Listener::Sockets::send(std::uint32_t number, const wire::Buffer& frame, std::size_t weight) {
  const auto* connection = roster.find(number);
  if (connection == nullptr) return;
  RoutingId routing_id{};
  std::memcpy(routing_id.data() + 1, &number, sizeof number);
  if (!transport::send(router, zmq::message_t(routing_id.data(), routing_id.size()), true))
    return roster.lose(number);
  // The ROUTER has now picked the peer. A stranger can have this id only if its socket was reported closed.
  if (roster.has_strangers()) roster.follow();
  transport::send(router, to_message(connection->descriptor < 0
                                         ? probe
                                         : metered(frame, *connection, weight + queued_frame_bytes)));
  roster.check_unread(*connection->party);
}

Listener::Listener(const identity::SecretKey& key, const std::string& endpoint, Admit admit)
    : sockets_(std::make_unique<Sockets>(endpoint, std::move(admit))), key_(key.id()) {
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

void Listener::follow(Rules rules) { sockets_->roster.rules = std::move(rules); }

std::string Listener::endpoint() const { return sockets_->router.get(zmq::sockopt::last_endpoint); }

void Listener::use_key(const identity::SecretKey& key) {
  if (std::exchange(key_, key.id()) == key.id()) return;
  const auto bound = endpoint();
  auto admit = sockets_->doorman.admission();
  auto rules = sockets_->roster.rules;
  sockets_->roster.lose_all();
  auto lost = std::move(sockets_->roster.lost);
  sockets_.reset();
  sockets_ = std::move(Listener(key, bound, std::move(admit)).sockets_);
  sockets_->roster.lost = std::move(lost);
  follow(std::move(rules));
}

bool Listener::wait(Duration timeout, int doorbell) {
  auto& doorman = sockets_->doorman;
  auto& roster = sockets_->roster;
  if (!roster.leaving.empty() || doorman.has_queue()) timeout = std::min(timeout, probe_interval);
  const auto [frames, handshakes, events, rung] = wait_readable(
      timeout, sockets_->router_descriptor, doorman.descriptor(), roster.descriptor(), doorbell);
  if (events) roster.follow();
  if (handshakes || doorman.has_queue()) doorman.serve(roster);
  return rung;
}

std::optional<Inbound> Listener::receive() {
  zmq::message_t routing_id;
  zmq::message_t frame;
  while (transport::receive(sockets_->router, routing_id) && transport::receive(sockets_->router, frame)) {
    auto* connection = sockets_->identify(routing_id, frame);
    const bool is_whole = !frame.more();
    std::size_t bytes = wire_bytes(frame);
    while (frame.more() && transport::receive(sockets_->router, frame)) bytes += wire_bytes(frame);
    if (connection == nullptr) continue;
    connection->taken += bytes;
    return Inbound{connection->caller, is_whole ? to_buffer(frame) : wire::Buffer("")};
  }
  return std::nullopt;
}

void Listener::send(std::uint32_t connection, const wire::Buffer& frame) {
  const auto size = frame.bytes().size();
  if (size <= limits::unannounced_bytes) return sockets_->send(connection, frame, size);
  wire::Builder builder(64);
  sockets_->send(connection, wire::response(builder, fb::CreatePong(builder, 0, size)), 0);
  sockets_->send(connection, frame, 0);
  // ZeroMQ keeps an encrypted copy until it turns to the next frame, so that one carries the weight.
  sockets_->send(connection, sockets_->probe, size);
}

void Listener::probe(std::uint32_t connection) { sockets_->send(connection, sockets_->probe, 0); }

std::size_t Listener::unread_by(std::string_view agent) const { return sockets_->roster.unread_by(agent); }

std::vector<std::uint32_t> Listener::take_lost() {
  auto& roster = sockets_->roster;
  const auto now = std::chrono::steady_clock::now();
  roster.patrol(now);
  if (!roster.leaving.empty() && now >= sockets_->next_probe) {
    sockets_->next_probe = now + probe_interval;
    // A send fails once the ROUTER has given out all that a closed socket had sent.
    for (const auto& [number, deadline] : std::unordered_map(roster.leaving)) {
      probe(number);
      if (now >= deadline && roster.find(number) != nullptr) roster.lose(number);
    }
  }
  return std::exchange(roster.lost, {});
}

std::vector<Expulsion> Listener::take_expelled() { return std::exchange(sockets_->roster.expelled, {}); }

std::string dialable(std::string endpoint) {
  for (const auto* anywhere : {"0.0.0.0", "*"}) endpoint = with_loopback_for(std::move(endpoint), anywhere);
  return endpoint;
}

}  // namespace sealbus::transport
