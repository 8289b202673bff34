#include "transport/doorman.hpp"

#include <charconv>
#include <cstring>

namespace sealbus::transport {
namespace {

namespace zap {
enum Part : std::size_t { routing_id, delimiter, version, request_id, mechanism = 7, client_key, count };
constexpr std::string_view admitted = "200";
constexpr std::string_view try_later = "300";
constexpr std::string_view refused = "400";
}  // namespace zap

}  // namespace

Doorman::Doorman(zmq::context_t& context, Listener::Admit admit)
    : admit_(std::move(admit)),
      zap_(make_socket(context, zmq::socket_type::router)),
      descriptor_(zap_.get(zmq::sockopt::fd)) {
  zap_.set(zmq::sockopt::rcvhwm, 0);
  zap_.bind("inproc://zeromq.zap.01");
  // Arms the descriptor.
  take_requests();
}

void Doorman::answer(std::vector<zmq::message_t>& parts, std::string_view status,
                     const std::string& user_id) {
  for (const auto part : {zap::routing_id, zap::delimiter, zap::version, zap::request_id})
    send(zap_, std::move(parts.at(part)), true);
  send(zap_, zmq::message_t(status), true);
  send(zap_, {}, true);
  send(zap_, zmq::message_t(user_id), true);
  send(zap_, {});
}

bool Doorman::take_requests() {
  bool has_taken = false;
  for (std::vector<zmq::message_t> parts; receive(zap_, parts.emplace_back());) {
    if (parts.back().more()) continue;
    std::optional<identity::PublicKey> key;
    identity::Bytes32 curve_key;
    if (parts.size() == zap::count && parts[zap::mechanism].to_string_view() == "CURVE" &&
        parts[zap::client_key].size() == curve_key.size()) {
      std::memcpy(curve_key.data(), parts[zap::client_key].data(), curve_key.size());
      key = admit_(curve_key);
    }
    auto request = std::exchange(parts, {});
    if (key) {
      queues_[key->id()].push_back({std::move(request), *key, std::chrono::steady_clock::now()});
    } else {
      answer(request, zap::refused);
    }
    has_taken = true;
  }
  return has_taken;
}

void Doorman::serve(Roster& roster) {
  take_requests();
  // An answer can swallow the signal of a new request.
  do {
    const auto now = std::chrono::steady_clock::now();
    for (auto& [key, queue] : queues_) {
      for (; !queue.empty(); queue.pop_front()) {
        auto& first = queue.front();
        if (queue.size() > limits::waiting_handshakes || now - first.asked >= limits::handshake) {
          answer(first.parts, zap::try_later);
        } else if (const auto ticket = roster.issue_ticket(key)) {
          answer(first.parts, zap::admitted, first.key.hex() + std::to_string(*ticket));
        } else {
          break;
        }
      }
    }
    std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  } while (take_requests());
}

std::optional<Doorman::Pass> Doorman::read_pass(std::string_view user_id) {
  std::array<std::uint8_t, 64> bytes{};
  const auto hex = user_id.substr(0, 2 * bytes.size());
  const auto key = identity::from_hex(hex, bytes) ? identity::PublicKey::from_bytes(bytes) : std::nullopt;
  std::uint64_t ticket = 0;
  std::from_chars(user_id.data() + hex.size(), user_id.data() + user_id.size(), ticket);
  return key ? std::optional<Pass>({*key, ticket}) : std::nullopt;
}

}  // namespace sealbus::transport
