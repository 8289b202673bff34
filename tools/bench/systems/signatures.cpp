// What a team would add to a broker that signs nothing: each message is its payload, the signer's number and
// an Ed25519 signature over both.
#include <cstring>

#include "identity/keys.hpp"
#include "systems/system.hpp"

namespace sealbus::bench {
namespace {

using identity::SecretKey;
using Signer = std::uint32_t;

constexpr std::size_t signature_bytes = sizeof(identity::Signature);

class SigningPublisher : public Publisher {
 public:
  SigningPublisher(std::unique_ptr<Publisher> inner, Signer signer, const SecretKey& key)
      : inner_(std::move(inner)), signer_(signer), key_(key) {}

  void send(std::string_view payload) override {
    message_.assign(payload).append(reinterpret_cast<const char*>(&signer_), sizeof signer_);
    const auto signature = key_.sign(message_);
    inner_->send(message_.append(reinterpret_cast<const char*>(signature.data()), signature.size()));
  }
  void flush() override { inner_->flush(); }

 private:
  std::unique_ptr<Publisher> inner_;
  Signer signer_;
  const SecretKey& key_;
  std::string message_;
};

class VerifyingSubscriber : public Subscriber {
 public:
  VerifyingSubscriber(std::unique_ptr<Subscriber> inner, const std::vector<SecretKey>& keys)
      : inner_(std::move(inner)), keys_(keys) {}

  void receive(const Reader& read) override {
    inner_->receive([&](std::string_view message) { read(verified(message)); });
  }
  void settle() override { inner_->settle(); }
  bool has_leftovers() override { return inner_->has_leftovers(); }

 private:
  [[nodiscard]] std::string_view verified(std::string_view message) const {
    Signer signer = 0;
    if (message.size() < sizeof signer + signature_bytes) fail("A message came without its signature.");
    const auto covered = message.substr(0, message.size() - signature_bytes);
    const auto payload = covered.substr(0, covered.size() - sizeof signer);
    std::memcpy(&signer, covered.data() + payload.size(), sizeof signer);
    const auto* signature = reinterpret_cast<const std::uint8_t*>(message.data()) + covered.size();
    if (!keys_.at(signer).public_key().verifies(covered, {signature, signature_bytes})) {
      fail("A signature does not verify.");
    }
    return payload;
  }

  std::unique_ptr<Subscriber> inner_;
  const std::vector<SecretKey>& keys_;
};

class SignedSystem : public System {
 public:
  SignedSystem(std::unique_ptr<System> inner, std::size_t publishers) : inner_(std::move(inner)) {
    while (keys_.size() < publishers) keys_.push_back(SecretKey::generate());
  }

  [[nodiscard]] std::unique_ptr<Publisher> publisher(std::size_t number) const override {
    return std::make_unique<SigningPublisher>(inner_->publisher(number), number, keys_.at(number));
  }
  [[nodiscard]] std::unique_ptr<Subscriber> subscriber(std::size_t number) const override {
    return std::make_unique<VerifyingSubscriber>(inner_->subscriber(number), keys_);
  }
  [[nodiscard]] const Process& server() const override { return inner_->server(); }

 private:
  std::unique_ptr<System> inner_;
  std::vector<SecretKey> keys_;
};

}  // namespace

std::unique_ptr<System> with_signatures(std::unique_ptr<System> system, const Traffic& traffic) {
  return std::make_unique<SignedSystem>(std::move(system), traffic.publishers);
}

}  // namespace sealbus::bench
