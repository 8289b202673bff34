#include "state/log.hpp"

#include <fmt/format.h>

#include <utility>

namespace sealbus::state {
namespace {
constexpr std::size_t cache_bytes = 48 * limits::mib;
}

Log::Log(Storage& storage) : horizon(storage), storage_(storage), trees_(cache_bytes), bodies_(cache_bytes) {
  storage_.scan_back(Family::log, key_of(Id::none), key_of(UINT64_MAX),
                     [&](std::string_view key, std::string_view /*entry*/) {
                       next_ = entry_after(last_id(key));
                       return false;
                     });
  next_ = std::max(next_, horizon.first_entry());
}

std::optional<wire::Buffer> Log::entry(Id id) {
  auto stored = storage_.get(Family::log, key_of(entry_of(id)));
  if (!stored) return std::nullopt;
  return wire::Buffer(std::move(*stored));
}

TreePtr Log::tree(Id id) {
  id = entry_of(id);
  if (horizon.is_trimmed(id)) return trimmed_tree(id);
  if (const auto* cached = trees_.find(id)) return *cached;
  auto stored = entry(id);
  if (!stored) return nullptr;
  // Other entries can be large too, and a client may name one again and again.
  if (stored->root<fb::Entry>().event_type() != fb::Event::Published) return trees_.insert(id, nullptr, 0);
  auto tree = std::make_shared<Tree>(id, std::move(*stored));
  amendments_.apply_to(*tree);
  return trees_.insert(id, tree, tree->bytes());
}

std::optional<Logged> Log::message(Id id) {
  auto found = tree(id);
  if (!found || leaf_of(id) >= found->size()) return std::nullopt;
  return Logged{std::move(found), leaf_of(id)};
}

Bodies Log::bodies(const Tree& tree) {
  if (tree.id() < horizon.first_payload()) return empty_bodies();
  if (const auto* cached = bodies_.find(tree.id())) return *cached;
  auto stored = storage_.get(Family::bodies, key_of(tree.id()));
  if (!stored) {
    throw Error(code::storage_failed(fmt::format("The payloads of entry {} are missing.", raw(tree.id())),
                                     "Restore the data directory from a copy."));
  }
  const auto size = stored->size();
  return bodies_.insert(tree.id(), Bodies(wire::Buffer(std::move(*stored))), size);
}

Id Log::append(std::string_view entry) {
  storage_.put(Family::log, key_of(next_), entry);
  return std::exchange(next_, entry_after(next_));
}

TreePtr Log::append_tree(wire::Buffer entry, const wire::Column& bodies) {
  const Id id = append(entry.bytes());
  put_bodies(id, bodies);
  auto tree = std::make_shared<const Tree>(id, std::move(entry));
  return trees_.insert(id, tree, tree->bytes());
}

void Log::withdraw(std::string_view tag) {
  amendments_.withdraw(tag);
  trees_.clear();
}

void Log::amend(Id entry, const fb::TaggedT& tagged) {
  for (const auto& [id, part] : amendments_.add(entry, tagged)) {
    const auto* cached = trees_.find(id);
    if (cached == nullptr || !*cached) continue;
    // A copy, because whoever holds the tree may hold its rulings.
    auto tree = std::make_shared<Tree>(**cached);
    tree->amend(part);
    trees_.insert(id, tree, tree->bytes());
  }
}

void Log::put_bodies(Id tree, const wire::Column& bodies) {
  wire::Builder builder(bodies.bytes() + sizeof(std::uint32_t) * bodies.size() + 64);
  builder.Finish(bodies.pack(builder));
  const wire::Buffer packed(builder);
  storage_.put(Family::bodies, key_of(tree), packed.bytes());
  bodies_.insert(tree, Bodies(packed), packed.bytes().size());
}

void Log::erase_payload(const Logged& message) {
  if (horizon.is_erased(message.id())) return;
  const Id tree = message.tree->id();
  const auto before = bodies(*message.tree);
  wire::ColumnBuilder after;
  for (Leaf leaf = 0; leaf < message.tree->size(); ++leaf) {
    after.add(leaf == message.leaf ? empty_body : before.column()[leaf]);
  }
  horizon.note_erased(message.id(), wire::payload_digest(before.column()[message.leaf]));
  storage_.purge(Family::bodies, key_of(tree), Haste::at_once);
  put_bodies(tree, after.column());
}

void Log::expire_payloads(const Tree& tree) {
  horizon.note_expired(tree, bodies(tree));
  storage_.purge(Family::bodies, key_of(tree.id()), Haste::soon);
  storage_.erase(Family::bodies, key_of(tree.id()));
  bodies_.erase(tree.id());
}

void Log::replace(Id id, std::string_view entry) {
  storage_.purge(Family::log, key_of(id), Haste::at_once);
  storage_.put(Family::log, key_of(id), entry);
  trees_.erase(id);
}

void Log::trim(Id id) {
  storage_.purge(Family::log, key_of(id), Haste::soon);
  storage_.erase(Family::log, key_of(id));
  trees_.erase(id);
}

std::vector<std::pair<Id, wire::Buffer>> Log::kept(Id first, std::size_t most) {
  std::vector<std::pair<Id, wire::Buffer>> entries;
  storage_.scan(Family::log, key_of(first), key_of(horizon.first_entry()),
                [&](std::string_view key, std::string_view entry) {
                  entries.emplace_back(last_id(key), wire::Buffer(std::string(entry)));
                  return entries.size() < most;
                });
  return entries;
}

void Log::begin_at(const Horizon& other) {
  auto row = other.row();
  row.payloads = row.entries;
  horizon.set(std::move(row));
  next_ = horizon.first_entry();
}

}  // namespace sealbus::state
