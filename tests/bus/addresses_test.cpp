#include <atomic>

#include "admin/operator.hpp"
#include "bus/news.hpp"
#include "transport/listener.hpp"
#include "wire/frame.hpp"

using namespace sealbus;
using namespace sealbus::test;
namespace fs = std::filesystem;

namespace {

struct Addresses : News {
  fs::path key_for(std::vector<std::string> addresses) {
    auto key = identity::load_key_file(bus.add("writer"));
    key.bus.addresses = std::move(addresses);
    auto path = elsewhere.path() / "writer.key";
    identity::save_key_file(path, key);
    return path;
  }

  [[nodiscard]] identity::SecretKey broker_key() const {
    return identity::load_key_file(bus.directory().key_file("broker")).key;
  }

  TempDir elsewhere;
};

/// Shakes hands as the broker. It refuses every key, or else says Welcome to one and nothing more.
class Bystander {
 public:
  explicit Bystander(const identity::SecretKey& broker, std::optional<identity::PublicKey> admitted = {})
      : listener_(broker, "tcp://127.0.0.1:*", [admitted](const auto& /*curve*/) { return admitted; }),
        endpoint(listener_.endpoint()),
        thread_([this](const std::stop_token& stop) {
          for (; !stop.stop_requested(); listener_.wait(5ms, -1)) {
            while (const auto inbound = listener_.receive()) greet(*inbound);
          }
        }) {}

 private:
  void greet(const transport::Inbound& inbound) {
    const auto* hello = wire::read_request(inbound.frame)->body_as_Hello();
    if (hello == nullptr) return;
    wire::Builder builder;
    listener_.send(inbound.caller.connection,
                   wire::response(builder, fb::CreateWelcome(builder, hello->stream())));
    ++greeted;
  }

  transport::Listener listener_;

 public:
  const std::string endpoint;
  std::atomic<int> greeted = 0;

 private:
  std::jthread thread_;
};

}  // namespace

TEST_CASE_FIXTURE(Addresses, "a client passes over addresses that are dead, invalid, mute or refusing") {
  const transport::Listener mute(broker_key(), "tcp://127.0.0.1:*", {});
  const Bystander refusing(broker_key());
  Client client(key_for({free_endpoint(), "no address", mute.endpoint(), refusing.endpoint, bus.endpoint()}));
  auto news = reader.subscribe("news.a");
  client.publish("news.a", "found");
  CHECK(take(news).payload == "found");
}

TEST_CASE_FIXTURE(Addresses, "a key is refused once no broker takes it, and an error names every address") {
  const Bystander refusing(broker_key());
  const auto dead = free_endpoint();
  CHECK_FAILS("key_refused", Client(key_for({refusing.endpoint, dead})));
  fs::remove(elsewhere.path() / "writer.key");
  const auto other = free_endpoint();
  const auto error = error_of([&] { Client(key_for({dead, other}), {.patience = 50ms}); });
  CHECK(error.denial().reason.find(dead + " or " + other) != std::string::npos);
}

TEST_CASE_FIXTURE(Addresses, "a client leaves a broker that falls silent, and what it had sent arrives") {
  const auto key = identity::load_key_file(bus.add("writer")).key.public_key();
  const auto first = free_endpoint();
  const Bystander silent(broker_key(), key);
  Client client(key_for({first, bus.endpoint(), silent.endpoint}));
  bus.stop();
  eventually([&] { return silent.greeted > 0; });
  const auto pending = client.publish_async("news.a", "kept");
  bus.start();
  pending.get();
  auto news = reader.subscribe("news.a", {.from = from_start});
  CHECK(take(news).payload == "kept");
}

TEST_CASE("new key files hold the advertised addresses") {
  Bus bus("broker.advertise = ['ipc:///nowhere/a', 'ipc:///nowhere/b']\n[roles.idle]");
  const Names advertised{"ipc:///nowhere/a", "ipc:///nowhere/b"};
  CHECK(identity::load_bus_card(bus.directory().card_file()).addresses == advertised);
  CHECK(identity::load_key_file(bus.add("idle")).bus.addresses == advertised);
  CHECK(admin::connect(bus.directory(), bus.add("idle")).name() == "idle");
  CHECK_FAILS("invalid_policy", bus.reload("broker.advertise = ['tcp://0.0.0.0:7466']"));
}

TEST_CASE_FIXTURE(Addresses, "a group-readable key that is swapped through ..data is followed") {
  const auto& mount = elsewhere.path();
  const auto project = [&](const std::string& version) {
    fs::create_directory(mount / version);
    fs::copy_file(bus.add("writer"), mount / version / "key");
    fs::permissions(mount / version / "key", fs::perms{0440});
    fs::create_directory_symlink(version, mount / "..data_tmp");
    fs::rename(mount / "..data_tmp", mount / "..data");
  };
  project("..1");
  fs::create_symlink("..data/key", mount / "key");
  Client mounted(mount / "key");
  const auto old_key = to_string(identity::load_key_file(mount / "key").key.id());

  bus.admin().rotate_key("writer", 5min);
  project("..2");
  fs::remove_all(mount / "..1");
  bus.ask("key.revoke", {{"name", "writer"}, {"key", old_key}});
  auto news = reader.subscribe("news.a");
  mounted.publish("news.a", "under the new key");
  CHECK(take(news).payload == "under the new key");
}
