#include "state/horizon.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sealbus::state {
namespace {

wire::Offset<fb::Column> pack_repeated(wire::Builder& builder, std::string_view item) {
  wire::ColumnBuilder column;
  for (std::size_t leaf = 0; leaf < ids_per_entry; ++leaf) column.add(item);
  return column.column().pack(builder);
}

wire::Buffer pack_trimmed() {
  wire::Builder header;
  wire::Builder builder;
  const wire::Seal seal{.sender = std::string(trimmed_sender), .count = ids_per_entry};
  const Ruling ruling{.verdict = Verdict::denied,
                      .memory = fb::Memory::message,
                      .why = code::erased("Retention has trimmed it from the log.", "Look in a backup.")};
  const auto published =
      fb::CreatePublished(builder, seal.pack(builder), pack_repeated(builder, wire::write_header(header, {})),
                          wire::pack(builder, std::vector<Digest>(ids_per_entry)),
                          builder.CreateVector(std::vector{ruling.pack(builder)}),
                          builder.CreateVector(std::vector<std::uint16_t>(ids_per_entry)),
                          builder.CreateVector(std::vector<std::uint32_t>(ids_per_entry)));
  builder.Finish(fb::CreateEntry(builder, 0, fb::Event::Published, published.Union()));
  return wire::Buffer(builder);
}

}  // namespace

TreePtr trimmed_tree(Id id) {
  static const auto entry = pack_trimmed();
  return std::make_shared<const Tree>(id, entry);
}

Denial trimmed(Id id) {
  return code::erased(fmt::format("Retention has trimmed {} from the log.", raw(id)),
                      "Look in a backup. `sealbus retention` shows how far the log reaches back.");
}

Bodies empty_bodies() {
  static const auto bodies = [] {
    wire::Builder builder;
    builder.Finish(pack_repeated(builder, empty_body));
    return Bodies(wire::Buffer(builder));
  }();
  return bodies;
}

Horizon::Horizon(Storage& storage) : storage_(storage) {
  row_.entries = row_.payloads = ids_per_entry;
  if (const auto stored = storage_.get(Family::views, key_of(View::horizon))) {
    flatbuffers::GetRoot<fb::Horizon>(stored->data())->UnPackTo(&row_);
  }
}

Digest Horizon::link() const {
  Digest link{};
  if (row_.link.size() == link.size()) std::ranges::copy(row_.link, link.begin());
  return link;
}

std::map<Leaf, Digest> Horizon::remains(Id tree) {
  std::map<Leaf, Digest> remains;
  const auto stored = storage_.get(Family::views, key_of(View::remains, tree));
  if (!stored) return remains;
  const auto& row = *flatbuffers::GetRoot<fb::Remains>(stored->data());
  const auto leaves = wire::view(row.leaves());
  const auto digests = wire::digests_of(row.digests());
  for (std::size_t index = 0; index < digests.size(); ++index) {
    remains.emplace_hint(remains.end(), index < leaves.size() ? leaves[index] : index, digests[index]);
  }
  return remains;
}

const std::map<Leaf, Digest>& Horizon::erased_in(Id tree) {
  if (std::exchange(asked_, tree) != tree) answer_ = remains(tree);
  return answer_;
}

void Horizon::note_erased(Id message, const Digest& payload) {
  auto gone = remains(entry_of(message));
  gone[leaf_of(message)] = payload;
  std::vector<Leaf> leaves;
  std::vector<Digest> digests;
  for (const auto& [leaf, digest] : gone) {
    leaves.push_back(leaf);
    digests.push_back(digest);
  }
  put_remains(entry_of(message), leaves, digests);
}

void Horizon::note_expired(const Tree& tree, const Bodies& bodies) {
  std::vector<Digest> digests(tree.size());
  for (Leaf leaf = 0; leaf < tree.size(); ++leaf) digests[leaf] = wire::payload_digest(bodies.column()[leaf]);
  for (const auto& [leaf, digest] : remains(tree.id())) digests.at(leaf) = digest;
  put_remains(tree.id(), {}, digests);
}

void Horizon::put_remains(Id tree, std::span<const Leaf> leaves, std::span<const Digest> digests) {
  wire::Builder builder;
  builder.Finish(fb::CreateRemains(builder,
                                   leaves.empty() ? 0 : builder.CreateVector(leaves.data(), leaves.size()),
                                   wire::pack(builder, digests)));
  storage_.put(Family::views, key_of(View::remains, tree), wire::finished(builder));
  asked_ = Id::none;
}

void Horizon::set(fb::HorizonT row) {
  row_ = std::move(row);
  wire::Builder builder;
  builder.Finish(fb::Horizon::Pack(builder, &row_));
  storage_.put(Family::views, key_of(View::horizon), wire::finished(builder));
}

}  // namespace sealbus::state
