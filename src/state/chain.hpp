#pragma once

#include "state/content.hpp"
#include "state/log.hpp"

namespace sealbus::state {

/// The broker's word that the log, up to and with `entry`, leads to `link`.
struct Checkpoint {
  Id entry = Id::none;
  Time time;
  Digest link{};
  identity::KeyId key{};
  identity::Signature signature{};

  static Checkpoint unpack(Id entry, const fb::Checkpoint& row);
  [[nodiscard]] std::string signed_bytes(const identity::BusId& bus) const;
};

/// A checkpoint stays for every so many entries, so nobody without the key can pass off a longer stretch.
inline constexpr std::uint64_t entries_per_checkpoint = 256;

/// Links each entry to all before it, and signs the result now and then. Only checkpoints are stored: the
/// links between them follow from the log.
class Chain {
 public:
  Chain(Storage& storage, Log& log) : storage_(storage), log_(log) {}

  /// Picks up at the last checkpoint and links what follows it. Until then the chain does nothing.
  void resume(const identity::BusId& bus, const identity::SecretKey& key, Time now);
  /// The same for a log that has no chain yet, which gets its checkpoints now. `between` may commit.
  void backfill(const identity::BusId& bus, const identity::SecretKey& key, Time now,
                const std::function<void()>& between);

  /// After a rotation of the broker's key.
  void sign_with(const identity::SecretKey& key) { key_ = key; }

  /// For each entry, as soon as it is in the log.
  void extend(Id id, std::string_view entry, Time now);
  /// Signs all that has been logged, unless that is done.
  const Checkpoint& sign(Time now);
  /// The same, at most once a second.
  void sign_if_due(Time now);

  /// The link at an entry of the log, given the one before.
  Digest follow(const Digest& previous, Id id, std::string_view entry);
  /// Of all that was ever logged, trimmed or not.
  [[nodiscard]] const Weight& weight() const { return weight_; }

  /// The entries that quote a message.
  std::vector<Id> quoting(Id message);
  /// Overwrites what they quote of it.
  void blot_quotes(Id message);

 private:
  void start(const identity::BusId& bus, const identity::SecretKey& key);
  void link(Id id, std::string_view entry);
  /// The first entry after the head.
  Id unlinked();
  wire::Buffer entry_at(Id id);
  std::string quote_row(Id entry, const Quote& quote);

  Storage& storage_;
  Log& log_;
  identity::BusId bus_{};
  std::optional<identity::SecretKey> key_;
  Id head_ = Id::none;
  Digest link_{};
  Weight weight_;
  Checkpoint signed_;
  /// The last checkpoint that stays. A later one gives way to its successor.
  Id milestone_ = Id::none;
};

}  // namespace sealbus::state
