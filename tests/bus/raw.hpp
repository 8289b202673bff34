#pragma once

#include <span>

#include "identity/key_file.hpp"
#include "support/bus.hpp"
#include "wire/batch.hpp"
#include "wire/frame.hpp"

namespace sealbus::test {

/// Speaks the protocol frame by frame, to send what the SDK never would.
class RawClient {
 public:
  explicit RawClient(const std::filesystem::path& key_file);
  ~RawClient();

  void send(std::string_view frame, bool more = false);
  template <typename Body>
  void send(wire::Builder& builder, wire::Offset<Body> body) {
    send(wire::request(builder, body).bytes());
  }
  /// The next frame, past the broker's probes. It lives until the next call.
  const fb::Response& receive();
  /// The parcels of the next frame, which must be a Delivery.
  const flatbuffers::Vector<wire::Offset<fb::Parcel>>& parcels();
  /// The kind of the next frame, such as "Welcome", or its code if it is a Refusal.
  std::string outcome();
  [[nodiscard]] std::string last_frame() const { return std::string(last_.bytes()); }
  void await_disconnect();

  /// Says Hello with `stream`, which a Welcome then sets. Returns the outcome.
  std::string hello(std::uint32_t version = wire::protocol_version);
  /// Opens feed 1.
  void subscribe(const char* pattern, const char* group = nullptr);
  void grant(std::uint64_t messages, std::uint64_t bytes = 1 << 20);
  /// The frames' outcomes up to the Pong for a Ping that is sent now.
  Names drain();

  /// Messages on `topic`, with a fixed salt.
  [[nodiscard]] wire::BatchBuilder tree(std::uint64_t first_counter, std::string_view topic,
                                        const Names& payloads) const;
  [[nodiscard]] std::string signed_frame(const wire::BatchBuilder& tree) const;
  /// Sends a frame that must be acknowledged, and returns its first id.
  Id submit(std::string_view frame);

  identity::KeyFile key;
  Id stream = Id::none;

 private:
  struct Socket;
  std::unique_ptr<Socket> socket_;
  wire::Buffer last_;
};

/// Holds the broker's key, and answers every Subscribe with a frame of the test's choosing.
class MockBroker {
 public:
  MockBroker(const Bus& bus, const identity::PublicKey& client);
  ~MockBroker();

  [[nodiscard]] std::string endpoint() const;
  /// It must be a Delivery. Its feed number is filled in.
  void deliver_next(std::string frame);

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

/// A named range of a frame's bytes.
struct Field {
  std::string name;
  const void* data;
  std::size_t size;
};

template <typename Table>
Field scalar_field(std::string name, const Table& table, flatbuffers::voffset_t slot, std::size_t size) {
  const auto* data = reinterpret_cast<const flatbuffers::Table&>(table).GetAddressOf(slot);
  if (data == nullptr) throw std::runtime_error(name + " has its default value, so it has no bytes");
  return {std::move(name), data, size};
}

/// All of a batch that its signature covers, and the signature.
std::vector<Field> signed_fields(const fb::Batch& batch);

/// Calls `test` with a copy of `frame` for each byte of each field, which has one bit changed.
void sweep(const std::string& frame, std::span<const Field> fields,
           const std::function<void(const std::string&)>& test);

/// The payloads up to the one that reads "last".
Names payloads_until_last(Subscription& subscription);
/// "0", "1" and so on.
Names numbered(int count);

}  // namespace sealbus::test
