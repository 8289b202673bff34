#include "state/chain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sealbus::state {
namespace {

constexpr Duration signing_interval = std::chrono::seconds(1);

template <std::size_t size>
void copy_if_fits(std::span<const std::uint8_t> bytes, std::array<std::uint8_t, size>& target) {
  if (bytes.size() == size) std::ranges::copy(bytes, target.begin());
}

}  // namespace

Checkpoint Checkpoint::unpack(Id entry, const fb::Checkpoint& row) {
  Checkpoint checkpoint{.entry = entry, .time = time_at(row.time()), .key = identity::KeyId{row.key()}};
  copy_if_fits(wire::view(row.link()), checkpoint.link);
  copy_if_fits(wire::view(row.signature()), checkpoint.signature);
  return checkpoint;
}

std::string Checkpoint::signed_bytes(const identity::BusId& bus) const {
  std::string bytes = "sealbus1 chain  ";
  bytes += wire::text_of(bus);
  for (const auto number :
       {static_cast<std::uint64_t>(key), raw(entry), static_cast<std::uint64_t>(raw(time))}) {
    identity::append_little_endian(bytes, number);
  }
  return bytes += wire::text_of(link);
}

void Chain::start(const identity::BusId& bus, const identity::SecretKey& key) {
  bus_ = bus;
  key_ = key;
  signed_ = {.entry = Id{raw(log_.horizon.first_entry()) - ids_per_entry}, .link = log_.horizon.link()};
  weight_ = {log_.horizon.row().lineage_bytes, log_.horizon.row().payload_bytes};
  storage_.scan_back(Family::views, key_of(View::checkpoints, log_.horizon.first_entry()),
                     key_of(View::checkpoints, log_.next()),
                     [&](std::string_view at, std::string_view value) {
                       const wire::Buffer aligned{std::string(value)};
                       const auto& row = aligned.root<fb::Checkpoint>();
                       signed_ = Checkpoint::unpack(last_id(at), row);
                       weight_ = {row.lineage_bytes(), row.payload_bytes()};
                       return false;
                     });
  head_ = milestone_ = signed_.entry;
  link_ = signed_.link;
}

// It signs nothing on the way: a stretch whose checkpoints somebody removed must stay one without.
void Chain::resume(const identity::BusId& bus, const identity::SecretKey& key, Time now) {
  start(bus, key);
  for (Id id = unlinked(); id < log_.next(); id = unlinked()) link(id, entry_at(id).bytes());
  sign(now);
}

void Chain::backfill(const identity::BusId& bus, const identity::SecretKey& key, Time now,
                     const std::function<void()>& between) {
  start(bus, key);
  for (Id id = unlinked(); id < log_.next(); id = unlinked()) {
    extend(id, entry_at(id).bytes(), now);
    between();
  }
  sign(now);
}

Id Chain::unlinked() {
  if (head_ < log_.horizon.first_entry()) return log_.horizon.first_entry();
  return successor_of(head_, entry_at(head_).root<fb::Entry>());
}

wire::Buffer Chain::entry_at(Id id) {
  if (auto entry = log_.entry(id)) return *entry;
  throw Error(
      code::storage_failed(fmt::format("Entry {} is missing from the log.", raw(id)),
                           "Run `sealbus audit verify`, and restore the data directory from a copy."));
}

void Chain::extend(Id id, std::string_view entry, Time now) {
  if (!key_) return;
  link(id, entry);
  if (raw(id) - raw(milestone_) >= entries_per_checkpoint * ids_per_entry) sign(now);
}

void Chain::link(Id id, std::string_view entry) {
  link_ = follow(link_, id, entry);
  head_ = id;
  const auto weight = weight_of(entry);
  weight_.lineage += weight.lineage;
  weight_.payloads += weight.payloads;
}

Digest Chain::follow(const Digest& previous, Id id, std::string_view entry) {
  const auto digest_quote = [&](const Quote& quote) { return digest_of(quote, quote_row(id, quote)); };
  return wire::link_digest(previous, id, content_of(entry, digest_quote));
}

std::string Chain::quote_row(Id entry, const Quote& quote) {
  const auto key = key_of(View::quotes, entry, quote.offset);
  if (auto row = storage_.get(Family::views, key)) return std::move(*row);
  // The core has no randomness, but the quoted message's salt is random and is erased with the quote.
  const auto message = log_.at(quote.from.at(0));
  const auto bodies = log_.bodies(*message.tree);
  const auto derived = wire::quote_digest(bodies.column()[message.leaf], key);
  std::string salt(wire::text_of(derived).substr(0, wire::salt_bytes));
  storage_.put(Family::views, key, salt);
  for (const Id from : quote.from) {
    if (!log_.horizon.is_trimmed(from)) storage_.put(Family::views, key_of(View::quoted, from, entry), {});
  }
  return salt;
}

const Checkpoint& Chain::sign(Time now) {
  if (!key_ || head_ == signed_.entry) return signed_;
  if (signed_.entry != milestone_) storage_.erase(Family::views, key_of(View::checkpoints, signed_.entry));
  if (raw(head_) - raw(milestone_) >= entries_per_checkpoint * ids_per_entry) milestone_ = head_;
  signed_ = {head_, now, link_, key_->id()};
  signed_.signature = key_->sign(signed_.signed_bytes(bus_));

  wire::Builder builder;
  builder.Finish(
      fb::CreateCheckpoint(builder, raw(now), builder.CreateVector(link_.data(), link_.size()),
                           static_cast<std::uint64_t>(signed_.key),
                           builder.CreateVector(signed_.signature.data(), signed_.signature.size()),
                           weight_.lineage, weight_.payloads));
  storage_.put(Family::views, key_of(View::checkpoints, head_), wire::finished(builder));
  return signed_;
}

void Chain::sign_if_due(Time now) {
  if (std::chrono::abs(now - signed_.time) >= signing_interval) sign(now);
}

std::vector<Id> Chain::quoting(Id message) {
  std::vector<Id> entries;
  const auto prefix = key_of(View::quoted, message);
  storage_.scan(Family::views, prefix, end_of(prefix), [&](std::string_view key, std::string_view /*empty*/) {
    entries.push_back(last_id(key));
    return true;
  });
  return entries;
}

void Chain::blot_quotes(Id message) {
  for (const Id id : quoting(message)) {
    const auto entry = log_.entry(id);
    if (!entry) continue;
    std::string blotted(entry->bytes());
    for (const auto& quote : quotes_in(entry->bytes())) {
      if (std::ranges::count(quote.from, message) == 0) continue;
      const auto key = key_of(View::quotes, id, quote.offset);
      const auto digest = digest_of(quote, quote_row(id, quote));
      storage_.purge(Family::views, key, Haste::at_once);
      storage_.put(Family::views, key, wire::text_of(digest));
      blotted.replace(quote.offset, quote.text.size(), quote.text.size(), blot);
    }
    log_.replace(id, blotted);
  }
}

}  // namespace sealbus::state
