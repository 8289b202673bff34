// What ZeroMQ keeps out of the application's sight.
#include <netinet/in.h>
#include <sys/socket.h>

#include <list>

#include "limits/support.hpp"
#include "transport/listener.hpp"
#include "transport/socket.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

/// A bare socket that queues next to nothing of what it is sent, and never dials twice.
struct Bare {
  Bare(const identity::SecretKey& key, const identity::PublicKey& broker, const std::string& endpoint,
       const std::string& routing_id = {}) {
    if (!routing_id.empty()) dealer.set(zmq::sockopt::routing_id, routing_id);
    dealer.set(zmq::sockopt::curve_serverkey, transport::bytes_of(broker.curve));
    dealer.set(zmq::sockopt::curve_publickey, transport::bytes_of(key.public_key().curve));
    dealer.set(zmq::sockopt::curve_secretkey, transport::bytes_of(key.curve_secret()));
    dealer.set(zmq::sockopt::rcvhwm, 2);
    dealer.set(zmq::sockopt::reconnect_ivl, 3'600'000);
    dealer.connect(endpoint);
  }
  Bare(const identity::KeyFile& file, const Bus& bus) : Bare(file.key, file.bus.broker_key, bus.endpoint()) {}
  explicit Bare(Bus& bus) : Bare(identity::load_key_file(bus.add("hog")), bus) {}

  template <typename Make>
  void ask(Make make) {
    wire::Builder builder;
    transport::send(dealer, transport::to_message(wire::request(builder, make(builder))));
  }
  void hello() {
    ask([](auto& builder) { return fb::CreateHello(builder, wire::protocol_version); });
  }
  /// One message of a gibibyte. Its parts share their bytes here, but would not at the other end.
  void send_endless() {
    const wire::Buffer part(std::string(limits::mib, 'x'));
    for (int left = 1024; left > 0; --left) transport::send(dealer, transport::to_message(part), left > 1);
  }
  bool has_seen(int kind) {
    while (const auto event = monitor.next()) seen |= event->kind;
    return (seen & kind) != 0;
  }
  bool is_cut_off() { return has_seen(ZMQ_EVENT_DISCONNECTED); }

  zmq::context_t context = transport::make_context();
  zmq::socket_t dealer = transport::make_socket(context, zmq::socket_type::dealer);
  transport::Monitor monitor{context, dealer, ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED};
  int seen = 0;
};

/// A listener that admits one key, and is driven by the test.
struct Door {
  explicit Door(const std::string& endpoint = "tcp://127.0.0.1:*")
      : listener(broker, endpoint, [this](const identity::Bytes32&) { return agent.public_key(); }) {
    listener.follow({[this](identity::KeyId) { return Allowance{"agent", allowed}; }});
  }

  Bare dial(const std::string& routing_id = {}) {
    return {agent, broker.public_key(), listener.endpoint(), routing_id};
  }
  void receive() {
    listener.wait(0ms, -1);
    while (const auto inbound = listener.receive()) callers.push_back(inbound->caller.connection);
  }
  void serve_until(const std::function<bool()>& condition) {
    eventually([&] {
      receive();
      listener.take_lost();
      return condition();
    });
  }

  identity::SecretKey broker = identity::SecretKey::generate();
  identity::SecretKey agent = identity::SecretKey::generate();
  limits::PerAgent allowed{.backlog = limits::mib};
  transport::Listener listener;
  std::vector<std::uint32_t> callers;
};

}  // namespace

TEST_CASE("an unfinished multipart message is cut off and recorded, and others lose nothing") {
  Limited bus("backlog = '32MiB'");
  auto news = bus.other.subscribe("news.a");
  Bare hog(bus);
  hog.hello();
  eventually([&] { return bus.ask("status").at("connections") == 2; });
  hog.send_endless();
  bus.other.publish("news.a", "meanwhile");
  eventually([&] { return bus.denials("quota_reached") == 1; });
  CHECK(bus.denials("malformed") == 0);
  CHECK(take(news).payload == "meanwhile");
}

TEST_CASE("hoarding is cut off over TCP and ipc, before the first frame and after") {
  const TempDir temp;
  for (const auto& endpoint : Names{"tcp://127.0.0.1:*", "ipc://" + (temp.path() / "socket").string()}) {
    for (const std::size_t frames : {0, 1}) {
      INFO(endpoint, " after ", frames);
      Door door(endpoint);
      auto peer = door.dial();
      if (frames > 0) peer.hello();
      door.serve_until([&] { return door.callers.size() == frames; });
      peer.send_endless();
      door.serve_until([&] { return peer.is_cut_off(); });
      CHECK(door.callers.size() == frames);
      CHECK(door.listener.take_expelled().size() == frames);
    }
  }
}

TEST_CASE("whole frames are no hoard, however much they add up to") {
  const TempDir temp;
  for (const auto& endpoint : Names{"tcp://127.0.0.1:*", "ipc://" + (temp.path() / "socket").string()}) {
    Door door(endpoint);
    auto peer = door.dial();
    for (std::size_t sent = 1; sent <= 40; ++sent) {
      transport::send(peer.dealer, zmq::message_t(sent == 1 ? 1 : 256 * limits::kib));
      door.serve_until([&] { return door.callers.size() == sent; });
    }
    CHECK(door.listener.take_expelled().empty());
  }
}

TEST_CASE("an agent that grants credit and does not read is sent no more, until it reads") {
  Limited bus("backlog = '32MiB'");
  constexpr std::uint32_t feeds = 24;
  Bare hog(bus);
  hog.hello();
  for (std::uint32_t feed = 1; feed <= feeds; ++feed) {
    const auto group = "group" + std::to_string(feed);
    hog.ask([&](auto& builder) {
      return fb::CreateSubscribeDirect(builder, feed, "news.a", nullptr, group.c_str(), raw(from_start));
    });
    hog.ask([&](auto& builder) { return fb::CreateFlow(builder, feed, 1000, limits::credit_bytes); });
  }
  const auto handed = [&] {
    std::size_t total = 0;
    const auto groups = bus.ask("groups.list").at("groups");
    for (const auto& group : groups) total += group.at("unacknowledged").template get<std::size_t>();
    return total;
  };
  bus.other.publish("news.a", std::string(4 * limits::mib, 'x'));
  eventually([&] { return handed() >= 8; });
  // Each of these is a round, in which it would get two more.
  for (std::uint32_t round = 0; round < feeds; ++round) bus.other.publish("news.b", "");
  CHECK(handed() <= 12);

  std::uint32_t deliveries = 0;
  eventually([&] {
    for (zmq::message_t part; transport::receive(hog.dealer, part);) deliveries += part.size() > limits::mib;
    return deliveries == feeds;
  });
}

TEST_CASE("a connection that reads none of its answers is cut off") {
  Door door;
  auto peer = door.dial();
  peer.hello();
  door.serve_until([&] { return !door.callers.empty(); });
  const wire::Buffer answer(std::string(limits::mib, 'x'));
  for (int count = 0; count < 200; ++count) door.listener.send(door.callers[0], answer);
  CHECK(door.listener.take_expelled().size() == 1);
  door.serve_until([&] { return door.listener.unread_by("agent") == 0; });
}

TEST_CASE("a revoked key's connection is closed") {
  Limited bus("");
  Hog hog(bus);
  bus.ask("key.revoke", {{"name", "hog"}});
  CHECK(hog.outcome() == "key_revoked");
  CHECK_NOTHROW(hog.await_disconnect());
}

TEST_CASE("unfinished handshakes make way for new ones, oldest first") {
  Limited bus("", "limits.handshakes = 4");
  const auto& endpoint = bus.endpoint();
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(std::stoi(endpoint.substr(endpoint.rfind(':') + 1))),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::list<File> idle;
  while (idle.size() < 20) {
    const int socket = idle.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).descriptor();
    REQUIRE(::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  const auto is_open = [](const File& socket) {
    std::array<char, 64> greeting{};
    return ::recv(socket.descriptor(), greeting.data(), greeting.size(), MSG_DONTWAIT) != 0;
  };
  eventually([&] { return std::ranges::count_if(idle, is_open) == 4; });
  CHECK(is_open(idle.back()));
  CHECK_NOTHROW(bus.connect("hog").publish("news.a", ""));
}

TEST_CASE("an agent that connects too often waits at the door") {
  Door door;
  door.allowed.connects_per_second = 1;
  const auto started = std::chrono::steady_clock::now();
  auto first = door.dial();
  auto second = door.dial();
  first.hello();
  second.hello();
  door.serve_until([&] { return door.callers.size() == 2; });
  CHECK(std::chrono::steady_clock::now() - started >= 990ms);
}

TEST_CASE("whoever takes over a routing id gets nothing that was meant for its last holder") {
  Door door;
  const std::string routing_id("\0same", 5);
  {
    auto victim = door.dial(routing_id);
    victim.hello();
    door.serve_until([&] { return !door.callers.empty(); });
  }
  // ZeroMQ gives the id up in the course of a few calls. None of these lets the listener give the victim up.
  int calls = 0;
  eventually([&] { return door.receive(), ++calls == 40; });
  auto thief = door.dial(routing_id);
  eventually([&] { return door.receive(), thief.has_seen(ZMQ_EVENT_HANDSHAKE_SUCCEEDED) && ++calls >= 80; });

  door.listener.send(door.callers[0], wire::Buffer("secret"));
  zmq::message_t stolen;
  // On a busy machine the thief may have missed the id, and then the send fails.
  eventually([&] { return transport::receive(thief.dealer, stolen) || !door.listener.take_lost().empty(); });
  CHECK(stolen.to_string() != "secret");
}
