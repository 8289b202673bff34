#include "state/log.hpp"

#include <fmt/format.h>

#include <utility>

namespace sealbus::state {
namespace {
constexpr std::size_t cache_bytes = 48 * limits::mib;
}

Log::Log(Storage& storage) : storage_(storage), trees_(cache_bytes), bodies_(cache_bytes) {
  storage_.scan_back(Family::log, key_of(Id::none), key_of(UINT64_MAX),
                     [&](std::string_view key, std::string_view /*entry*/) {
                       next_ = entry_after(last_id(key));
                       return false;
                     });
}

std::optional<wire::Buffer> Log::entry(Id id) {
  auto stored = storage_.get(Family::log, key_of(entry_of(id)));
  if (!stored) return std::nullopt;
  return wire::Buffer(std::move(*stored));
}

TreePtr Log::tree(Id id) {
  id = entry_of(id);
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

  wire::Builder builder(bodies.bytes() + sizeof(std::uint32_t) * bodies.size() + 64);
  builder.Finish(bodies.pack(builder));
  const wire::Buffer packed(builder);
  storage_.put(Family::bodies, key_of(id), packed.bytes());
  bodies_.insert(id, Bodies(packed), packed.bytes().size());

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

}  // namespace sealbus::state
