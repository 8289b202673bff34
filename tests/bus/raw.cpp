#include "bus/raw.hpp"

#include <mutex>

#include "transport/doorbell.hpp"
#include "transport/listener.hpp"
#include "transport/socket.hpp"

namespace sealbus::test {

struct RawClient::Socket {
  zmq::context_t context = transport::make_context();
  zmq::socket_t dealer = transport::make_socket(context, zmq::socket_type::dealer);
  transport::Monitor disconnects{context, dealer, ZMQ_EVENT_DISCONNECTED};
};

RawClient::RawClient(const std::filesystem::path& key_file)
    : key(identity::load_key_file(key_file)), socket_(std::make_unique<Socket>()) {
  auto& dealer = socket_->dealer;
  dealer.set(zmq::sockopt::curve_serverkey, transport::bytes_of(key.bus.broker_key.curve));
  dealer.set(zmq::sockopt::curve_publickey, transport::bytes_of(key.key.public_key().curve));
  dealer.set(zmq::sockopt::curve_secretkey, transport::bytes_of(key.key.curve_secret()));
  dealer.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
  dealer.connect(key.bus.addresses.front());
}

RawClient::~RawClient() = default;

void RawClient::send(std::string_view frame, bool more) {
  REQUIRE(transport::send(socket_->dealer, zmq::message_t(frame), more));
}

const fb::Response& RawClient::receive() {
  for (zmq::message_t part; socket_->dealer.recv(part);) {
    last_ = transport::to_buffer(part);
    const auto* response = wire::read_response(last_);
    if (response == nullptr) throw std::runtime_error("the broker sent a malformed frame");
    if (const auto* pong = response->body_as_Pong(); pong == nullptr || pong->number() != 0) return *response;
  }
  throw std::runtime_error("no frame came");
}

std::string RawClient::outcome() {
  const auto& response = receive();
  const auto* refusal = response.body_as_Refusal();
  return refusal != nullptr ? refusal->denial()->code()->str() : EnumNameResponseBody(response.body_type());
}

const flatbuffers::Vector<wire::Offset<fb::Parcel>>& RawClient::parcels() {
  if (const auto kind = outcome(); kind != "Delivery") throw std::runtime_error("no delivery, but " + kind);
  return *last_.root<fb::Response>().body_as_Delivery()->goods()->messages()->parcels();
}

void RawClient::await_disconnect() {
  eventually([this] { return socket_->disconnects.next().has_value(); });
}

std::string RawClient::hello(std::uint32_t version) {
  wire::Builder builder;
  send(builder, fb::CreateHello(builder, version, raw(stream)));
  auto kind = outcome();
  if (const auto* welcome = last_.root<fb::Response>().body_as_Welcome()) stream = Id{welcome->stream()};
  return kind;
}

void RawClient::subscribe(const char* pattern, const char* group) {
  wire::Builder builder;
  send(builder, fb::CreateSubscribeDirect(builder, 1, pattern, nullptr, group));
  REQUIRE(outcome() == "Subscribed");
}

void RawClient::grant(std::uint64_t messages, std::uint64_t bytes) {
  wire::Builder builder;
  send(builder, fb::CreateFlow(builder, 1, messages, bytes));
}

Names RawClient::drain() {
  Names outcomes;
  // Deliveries end a round, so they may follow the first Pong.
  for (std::uint64_t number = 1; number <= 2; ++number) {
    wire::Builder builder;
    send(builder, fb::CreatePing(builder, number));
    for (auto kind = outcome(); kind != "Pong"; kind = outcome()) outcomes.push_back(kind);
  }
  return outcomes;
}

wire::BatchBuilder RawClient::tree(std::uint64_t first_counter, std::string_view topic,
                                   const Names& payloads) const {
  wire::Builder builder;
  wire::BatchBuilder tree(stream, first_counter);
  for (const auto& payload : payloads) {
    tree.add(wire::write_header(builder, {.subject = topic}), "sixteen of salt.", payload);
  }
  return tree;
}

std::string RawClient::signed_frame(const wire::BatchBuilder& tree) const {
  wire::Builder builder;
  const auto batch = tree.pack(builder, tree.seal(key.bus.id, key.name, key.key));
  return std::string(wire::request(builder, batch).bytes());
}

Id RawClient::submit(std::string_view frame) {
  send(frame);
  REQUIRE(outcome() == "Receipts");
  return Id{last_.root<fb::Response>().body_as_Receipts()->first_id()};
}

struct MockBroker::Server {
  Server(const identity::SecretKey& key, const identity::PublicKey& client)
      : listener(key, "tcp://127.0.0.1:*", [client](const identity::Bytes32&) { return client; }) {}

  void answer(std::uint32_t connection, const fb::Request& request) {
    wire::Builder builder;
    if (request.body_as_Hello() != nullptr) {
      listener.send(connection, wire::response(builder, fb::CreateWelcome(builder, 1000)));
    } else if (const auto* ping = request.body_as_Ping()) {
      listener.send(connection, wire::response(builder, fb::CreatePong(builder, ping->number())));
    } else if (const auto* subscribe = request.body_as_Subscribe()) {
      const std::uint32_t feed = subscribe->feed();
      listener.send(connection, wire::response(builder, fb::CreateSubscribed(builder, feed)));
      const std::scoped_lock lock(mutex);
      const auto& table = *flatbuffers::GetRoot<fb::Response>(delivery.data())->body_as_Delivery();
      std::memcpy(const_cast<void*>(scalar_field("feed", table, fb::Delivery::VT_FEED, 4).data), &feed, 4);
      listener.send(connection, wire::Buffer(delivery));
    }
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { doorbell.ring(); });
    do {
      while (const auto inbound = listener.receive()) {
        answer(inbound->caller.connection, *wire::read_request(inbound->frame));
      }
    } while (!listener.wait(patience, doorbell.descriptor()));
  }

  transport::Listener listener;
  std::string endpoint = listener.endpoint();
  transport::Doorbell doorbell;
  std::mutex mutex;
  std::string delivery;
  std::jthread thread{[this](const std::stop_token& stop) { run(stop); }};
};

MockBroker::MockBroker(const Bus& bus, const identity::PublicKey& client)
    : server_(std::make_unique<Server>(identity::load_key_file(bus.directory().key_file("broker")).key,
                                       client)) {}

MockBroker::~MockBroker() = default;

std::string MockBroker::endpoint() const { return server_->endpoint; }

void MockBroker::deliver_next(std::string frame) {
  const std::scoped_lock lock(server_->mutex);
  server_->delivery = std::move(frame);
}

std::vector<Field> signed_fields(const fb::Batch& batch) {
  const auto& seal = *batch.seal();
  std::vector<Field> fields{{"sender", seal.sender()->data(), seal.sender()->size()},
                            scalar_field("key", seal, fb::Seal::VT_KEY, 8),
                            scalar_field("stream", seal, fb::Seal::VT_STREAM, 8),
                            scalar_field("first_counter", seal, fb::Seal::VT_FIRST_COUNTER, 8),
                            scalar_field("count", seal, fb::Seal::VT_COUNT, 4),
                            {"signature", seal.signature()->data(), seal.signature()->size()}};
  const wire::Column headers(*batch.headers());
  const wire::Column bodies(*batch.bodies());
  for (std::size_t index = 0; index < headers.size(); ++index) {
    fields.push_back({"header", headers[index].data(), headers[index].size()});
    fields.push_back({"salt and payload", bodies[index].data(), bodies[index].size()});
  }
  return fields;
}

void sweep(const std::string& frame, std::span<const Field> fields,
           const std::function<void(const std::string&)>& test) {
  for (const auto& field : fields) {
    REQUIRE(field.size > 0);
    for (std::size_t index = 0; index < field.size; ++index) {
      INFO("byte ", index, " of ", field.name);
      auto changed = frame;
      changed.at(static_cast<const char*>(field.data) - frame.data() + index) ^= 1 << index % 8;
      test(changed);
    }
  }
}

Names payloads_until_last(Subscription& subscription) {
  Names payloads;
  for (auto message = take(subscription); message.payload != "last"; message = take(subscription)) {
    payloads.push_back(std::move(message.payload));
  }
  return payloads;
}

Names numbered(int count) {
  Names numbers;
  for (int number = 0; number < count; ++number) numbers.push_back(std::to_string(number));
  return numbers;
}

}  // namespace sealbus::test
