// What the code takes for granted about FlatBuffers and ZeroMQ. RocksDB's part is in bus/storage_test.cpp.
#include <cstdlib>
#include <fstream>

#include "base/limits.hpp"
#include "identity/key_file.hpp"
#include "support/bus.hpp"
#include "transport/dialer.hpp"
#include "transport/listener.hpp"
#include "transport/socket.hpp"
#include "wire/column.hpp"
#include "wire/frame.hpp"

using namespace sealbus;
using namespace sealbus::test;
using transport::Dialer;

namespace {

struct Line {
  explicit Line(const std::string& endpoint = "tcp://127.0.0.1:*")
      : listener(broker, endpoint, [this](const identity::Bytes32& curve_key) {
          const auto& key = agent.key.public_key();
          return curve_key == key.curve ? std::optional(key) : std::nullopt;
        }) {}

  void serve_until(const std::function<bool()>& condition) {
    eventually([&] {
      listener.wait(0ms, -1);
      while (auto inbound = listener.receive()) received.push_back(std::move(*inbound));
      return condition();
    });
  }

  identity::SecretKey broker = identity::SecretKey::generate();
  identity::KeyFile agent{"agent", identity::SecretKey::generate(), {}};
  identity::Bytes32 server_key = broker.public_key().curve;
  transport::Listener listener;
  std::vector<transport::Inbound> received;
};

}  // namespace

TEST_CASE("the FlatBuffers verifier passes what the protocol must still refuse") {
  wire::Builder builder;
  SUBCASE("an unknown kind of frame") {
    builder.Finish(
        fb::CreateRequest(builder, static_cast<fb::RequestBody>(99), fb::CreatePing(builder).Union()));
  }
  SUBCASE("structs that are not aligned") {
    const std::array<std::uint32_t, 4> run{};
    builder.PushElement(std::uint64_t{0});
    for (const auto word : run) builder.PushElement(word);
    builder.PushElement(std::uint32_t{0});
    const wire::Offset<flatbuffers::Vector<const fb::Run*>> runs(builder.PushElement(std::uint32_t{1}));
    builder.Finish(
        fb::CreateRequest(builder, fb::RequestBody::Flow, fb::CreateFlow(builder, 1, 0, 0, runs).Union()));
  }
  const wire::Buffer frame{std::string(wire::finished(builder))};
  CHECK(wire::verified<fb::Request>(frame.bytes()) != nullptr);
  CHECK(wire::read_request(frame) == nullptr);
}

TEST_CASE("a column's items cannot overlap or reach past its data") {
  const std::string data(12, 'x');
  const auto is_well_formed = [&](const std::vector<std::uint32_t>& ends) {
    return wire::Column(data, ends).is_well_formed();
  };
  CHECK((is_well_formed({12}) && is_well_formed({3, 12}) && is_well_formed({0, 8, 12})));
  for (const std::vector<std::uint32_t>& ends :
       {std::vector<std::uint32_t>{}, {11}, {13}, {9, 12}, {12, 12}, {UINT32_MAX, 12}}) {
    CHECK_FALSE(is_well_formed(ends));
  }
}

TEST_CASE_FIXTURE(Line, "ZeroMQ names the key behind each frame, and tells a refused key so") {
  Dialer stranger(identity::SecretKey::generate(), listener.endpoint(), server_key);
  stranger.send(wire::Buffer("from a stranger"));
  serve_until([&] { return stranger.trouble() == Dialer::Trouble::key_refused; });

  Dialer known(agent.key, listener.endpoint(), server_key);
  known.send(wire::Buffer("from the agent"));
  serve_until([&] { return !received.empty(); });
  REQUIRE(received.size() == 1);
  CHECK(received[0].frame.bytes() == "from the agent");
  CHECK(received[0].caller.key == agent.key.public_key());
}

TEST_CASE_FIXTURE(Line, "a failing send shows which connection has gone") {
  std::optional<Dialer> leaving(std::in_place, agent.key, listener.endpoint(), server_key);
  leaving->send(wire::Buffer("first"));
  serve_until([&] { return received.size() == 1; });
  Dialer staying(agent.key, listener.endpoint(), server_key);
  staying.send(wire::Buffer("second"));
  serve_until([&] { return received.size() == 2; });

  leaving.reset();
  std::vector<std::uint32_t> lost;
  serve_until([&] { return !(lost = listener.take_lost()).empty(); });
  CHECK(lost == std::vector{received[0].caller.connection});
}

TEST_CASE("routing ids differ from one run to the next") {
  const auto first_id = [] {
    // As in a new process.
    std::srand(1);
    Line line;
    Dialer dialer(line.agent.key, line.listener.endpoint(), line.server_key);
    dialer.send(wire::Buffer("hello"));
    line.serve_until([&] { return !line.received.empty(); });
    return line.received[0].caller.connection;
  };
  CHECK(first_id() != first_id());
}

TEST_CASE("a routing id that turns up under a second key is dropped for good") {
  const auto broker = identity::SecretKey::generate();
  const std::array keys{identity::SecretKey::generate(), identity::SecretKey::generate()};
  transport::Listener listener(broker, "tcp://127.0.0.1:*", [&](const identity::Bytes32& curve_key) {
    return keys[curve_key == keys[0].public_key().curve ? 0 : 1].public_key();
  });
  auto context = transport::make_context();
  const auto dial = [&](const identity::SecretKey& key) {
    auto dealer = transport::make_socket(context, zmq::socket_type::dealer);
    dealer.set(zmq::sockopt::routing_id, std::string("\0same", 5));
    dealer.set(zmq::sockopt::curve_serverkey, transport::bytes_of(broker.public_key().curve));
    dealer.set(zmq::sockopt::curve_publickey, transport::bytes_of(key.public_key().curve));
    dealer.set(zmq::sockopt::curve_secretkey, transport::bytes_of(key.curve_secret()));
    dealer.connect(listener.endpoint());
    for (int count = 0; count < 2; ++count) transport::send(dealer, zmq::message_t(1));
    return dealer;
  };
  std::size_t from_first = 0;
  std::size_t from_second = 0;
  const auto serve = [&] {
    listener.wait(0ms, -1);
    while (const auto inbound = listener.receive())
      ++(inbound->caller.key_id == keys[0].id() ? from_first : from_second);
  };
  auto dealer = dial(keys[0]);
  eventually([&] { return serve(), from_first == 2; });
  // ZeroMQ ignores the second connection until it has let go of the first.
  std::size_t rounds = 0;
  eventually([&] {
    if (rounds++ % 40 == 0) dealer = dial(keys[1]);
    serve();
    return !listener.take_lost().empty();
  });
  serve();
  CHECK(from_second == 0);
}

TEST_CASE_FIXTURE(Line, "the listener announces a long frame") {
  Dialer dialer(agent.key, listener.endpoint(), server_key);
  dialer.send(wire::Buffer("hello"));
  serve_until([&] { return !received.empty(); });
  listener.send(received[0].caller.connection, wire::Buffer(std::string(limits::mib, 'x')));
  std::optional<wire::Buffer> first;
  serve_until([&] { return (first = dialer.receive()).has_value(); });
  CHECK(wire::read_response(first.value())->body_as_Pong()->long_frame() == limits::mib);
}

TEST_CASE("an ipc listener does not delete what is at its path") {
  const TempDir temp;
  const auto file = temp.path() / "file";
  std::ofstream(file) << "precious";
  CHECK_FAILS("cannot_listen", Line("ipc://" + file.string()));
  CHECK(std::filesystem::is_regular_file(file));

  const auto endpoint = "ipc://" + (temp.path() / "socket").string();
  const Line first(endpoint);
  CHECK_FAILS("cannot_listen", Line{endpoint});
}
