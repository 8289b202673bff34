#include "admin/succession.hpp"

#include <fmt/format.h>

#include <thread>

#include "audit/keys.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "identity/key_editor.hpp"

namespace sealbus::admin {
namespace {

namespace fs = std::filesystem;
using identity::KeyEditor;
using identity::Succession;
using nlohmann::json;

/// One succession, from signing it to the files that hold it.
class Ceremony {
 public:
  explicit Ceremony(Operator& root) : root_(root), broker_(take_broker_key(root)) {
    card_.learn(identity::parse_successions(root.ask("key.status").at("successions")));
  }

  [[nodiscard]] const identity::BusCard& card() const { return card_; }
  [[nodiscard]] const KeyEditor& broker_file() const { return broker_; }

  /// Finishes a rotation that the broker heard of and keys/broker.key did not. True if there was one.
  [[nodiscard]] bool finish_earlier() const {
    const auto staged = broker_.staged();
    if (!staged || staged->key.public_key() != card_.broker_keys().front()) return false;
    broker_.commit();
    return true;
  }

  void sign(Succession::Kind kind, const identity::PublicKey& key) {
    next_ = card_.sign(kind, key, root_.key().key, broker_.load().key);
    card_.append(next_);
  }

  /// A key file as it will be afterwards.
  [[nodiscard]] identity::KeyFile updated(identity::KeyFile file) const {
    file.bus.learn(card_.successions);
    return file;
  }

  void announce(bool force = false) {
    root_.ask("bus.succeed", {{"succession", next_.hex()}, {"force", force}});
  }

  /// Comes last, when this holds no key file's lock.
  void spread() {
    const auto& bus = root_.bus();
    const auto partial = fs::path(bus.card_file()) += ".partial";
    auto card = identity::load_bus_card(bus.card_file());
    card.learn(card_.successions);
    fs::remove(partial);
    identity::save_bus_card(partial, card);
    replace_file(partial, bus.card_file());

    for (const auto& path : bus.key_files()) {
      try {
        if (const auto editor = KeyEditor::try_open(path)) editor->pin(card);
      } catch (const Error&) {
        // Its client learns from the broker.
      }
    }
    root_.reload_key();
  }

 private:
  static KeyEditor take_broker_key(Operator& root) {
    const auto path = root.bus().key_file(broker_name);
    if (root.key().name != operator_name)
      throw Error(code::operator_only("Only the root operator may change the bus's own keys.",
                                      "Use keys/operator.key."));
    if (::access(path.c_str(), R_OK) != 0) {
      throw Error(code::no_bus("The broker's key must sign this too, and keys/broker.key cannot be read.",
                               "Run this in the bus's directory, as a user who can write keys/."));
    }
    return KeyEditor::open(path);
  }

  Operator& root_;
  KeyEditor broker_;
  identity::BusCard card_ = root_.key().bus;
  Succession next_;
};

void reissue_page(Operator& root, const identity::BusCard& card, const json& keys, std::optional<Time> leaked,
                  identity::Trust trust, Reissue& done) {
  identity::BusCard latest_only{.id = card.id, .operator_key = card.operator_keys().front()};
  json order;
  std::size_t ordered = 0;
  const auto send = [&] {
    if (std::exchange(ordered, 0) > 0) root.ask("key.reissue", std::exchange(order, {}));
  };
  for (const auto& key : keys) {
    auto certificate = audit::certificate_in(key.at("certificate"));
    const auto id = to_string(certificate.key.id());
    if (certificate.is_from(latest_only)) continue;
    if (leaked && time_at(key.at("added_ms")) >= *leaked) {
      order["revoke"].push_back(id);
      done.revoked.push_back(certificate.name);
    } else if (certificate.is_from(card, trust)) {
      certificate.sign(card.id, root.key().key);
      order["signatures"][id] = identity::to_hex(certificate.signature);
      ++done.certified;
    } else {
      throw Error(code::bad_signature(fmt::format("No current key of the operator's certified key {} of {}.",
                                                  id, printable(certificate.name)),
                                      "After a restore from an older backup, pass --force. Otherwise revoke "
                                      "that key, and distrust the broker."));
    }
    if (++ordered == limits::reissued_keys) send();
  }
  send();
}

void reissue_all(Operator& root, const identity::BusCard& card, std::optional<Time> leaked,
                 identity::Trust trust, Reissue& done) {
  for (auto after = json::object();;) {
    const auto keys = root.ask("key.certificates", after).at("keys");
    if (keys.empty()) return;
    reissue_page(root, card, keys, leaked, trust, done);
    after["after"] = keys.back().at("certificate").at("name");
  }
}

/// The broker takes a moment to notice its new file, and a cluster's leader may have a file of its own.
void require_broker_holds(Operator& root, identity::KeyId key) {
  constexpr int looks = 20;
  for (int look = 0; look < looks; ++look) {
    if (root.ask("key.status").at("signing_key") == to_string(key)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  throw Error(code::still_needed(
      "The running broker does not have its latest key, so no client could reach it.",
      "Copy this keys/broker.key to every node, where `serve` can read it, and try again."));
}

}  // namespace

identity::KeyId rotate_operator_key(Operator& root) {
  Ceremony ceremony(root);
  const auto own_file = KeyEditor::open(root.key_file());
  const auto key = identity::SecretKey::generate();
  ceremony.sign(Succession::Kind::operator_key, key.public_key());
  auto next = ceremony.updated(own_file.load());
  next.key = key;
  // If this is cut short, the next command finds the staged key and tries it.
  own_file.stage(next);
  ceremony.announce();
  own_file.commit();
  ceremony.broker_file().pin(ceremony.card());
  ceremony.spread();
  return key.id();
}

identity::KeyId rotate_broker_key(Operator& root) {
  Ceremony ceremony(root);
  if (!ceremony.finish_earlier()) {
    const auto key = identity::SecretKey::generate();
    ceremony.sign(Succession::Kind::broker_key, key.public_key());
    auto next = ceremony.updated(ceremony.broker_file().load());
    if (next.key.public_key() == next.bus.handshake_key()) next.former = next.key;
    next.key = key;
    ceremony.broker_file().stage(next);
    ceremony.announce();
    ceremony.broker_file().commit();
  }
  ceremony.spread();
  return ceremony.card().broker_keys().front().id();
}

Reissue retire_operator_keys(Operator& root, std::optional<Time> leaked, bool force) {
  Ceremony ceremony(root);
  const auto& card = ceremony.card();
  const bool has_earlier = card.operator_keys().size() > 1;
  if (!has_earlier && !force)
    throw Error(code::not_found("The operator has no earlier key to retire.",
                                "Run `sealbus key rotate operator` first."));
  Reissue done;
  // Until it is revoked, a thief's named operator or token can add keys that the list did not have.
  std::size_t revoked = 0;
  do {
    revoked = done.revoked.size();
    reissue_all(root, card, leaked, force ? identity::Trust::even_retired : identity::Trust::current, done);
  } while (done.revoked.size() > revoked);
  if (!has_earlier) return done;
  ceremony.sign(Succession::Kind::operator_retired, card.operator_keys().front());
  ceremony.announce();
  ceremony.broker_file().pin(card);
  ceremony.spread();
  return done;
}

void retire_broker_keys(Operator& root, bool force) {
  Ceremony ceremony(root);
  const auto latest = ceremony.card().broker_keys().front();
  if (ceremony.card().handshake_key() == latest)
    throw Error(code::not_found("The broker has no earlier key to retire.",
                                "Run `sealbus key rotate broker` first."));
  require_broker_holds(root, latest.id());
  ceremony.sign(Succession::Kind::broker_retired, latest);
  ceremony.announce(force);
  auto file = ceremony.updated(ceremony.broker_file().load());
  file.former.reset();
  ceremony.broker_file().replace(file);
  ceremony.spread();
}

}  // namespace sealbus::admin
