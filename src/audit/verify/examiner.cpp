#include "audit/verify/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace sealbus::audit {
namespace {

using state::Family;
using state::key_of;

bool is_well_formed(const fb::Ruling* ruling) {
  const auto* origins = ruling->origins();
  return origins == nullptr || std::all_of(origins->begin(), origins->end(),
                                           [](const fb::Origin* origin) { return origin->tag() != nullptr; });
}

/// All that state::Tree takes for granted.
bool is_well_formed(const fb::Published& tree) {
  if (tree.seal() == nullptr || tree.headers() == nullptr || tree.rulings() == nullptr) return false;
  const std::size_t count = tree.seal()->count();
  const wire::Column headers(*tree.headers());
  const auto ruling_of = wire::view(tree.ruling_of());
  if (count > limits::tree_leaves || tree.seal()->signature()->size() != sizeof(identity::Signature) ||
      !headers.is_well_formed() || headers.size() != count || wire::view(tree.digests()).size() != count ||
      wire::view(tree.payload_sizes()).size() != count || ruling_of.size() != count ||
      tree.rulings()->size() > count || std::ranges::max(ruling_of) >= tree.rulings()->size()) {
    return false;
  }
  for (std::size_t leaf = 0; leaf < count; ++leaf) {
    if (wire::Header::check(headers[leaf])) return false;
  }
  return std::all_of(tree.rulings()->begin(), tree.rulings()->end(),
                     [](const fb::Ruling* ruling) { return is_well_formed(ruling); });
}

bool is_well_formed(std::string_view bytes) {
  const auto* entry = wire::verified<fb::Entry>(bytes);
  if (entry == nullptr || entry->event() == nullptr) return false;
  return entry->event_type() != fb::Event::Published || is_well_formed(*entry->event_as_Published());
}

std::optional<wire::Column> column_in(const std::optional<std::string>& stored, std::size_t count) {
  const auto* table = stored ? wire::verified<fb::Column>(*stored) : nullptr;
  if (table == nullptr) return std::nullopt;
  const wire::Column column(*table);
  return column.is_well_formed() && column.size() == count ? std::optional(column) : std::nullopt;
}

}  // namespace

Examined Examiner::examine(Id id) {
  Examined examined{id};
  try {
    auto stored = storage_.get(Family::log, key_of(id));
    if (!stored) return {id, "it is missing, and retention did not trim it"};
    const wire::Buffer entry(std::move(*stored));
    if (!is_well_formed(entry.bytes())) return {id, "it is not a well-formed entry"};
    examined.content = state::content_of(
        entry.bytes(), [&](const state::Quote& quote) { return digest_quote(quote, examined); });
    examined.entry = entry;
    if (examined.fault.empty() && entry.root<fb::Entry>().event_type() == fb::Event::Published) {
      examined.fault = check_tree(state::Tree(id, entry), examined);
    }
  } catch (const Error& error) {
    examined.fault = "it cannot be read: " + error.denial().reason;
  }
  return examined;
}

Digest Examiner::digest_quote(const state::Quote& quote, Examined& examined) {
  const auto row =
      storage_.get(Family::views, key_of(state::View::quotes, examined.id, quote.offset)).value_or("");
  if (state::is_digest(row) && state::is_blotted(quote.text)) {
    examined.erasures.push_back(quote.from);
  } else if (row.size() != wire::salt_bytes) {
    examined.fault = "a source, store key or scope in it is not the one that was chained";
  }
  return state::digest_of(quote, row);
}

std::string Examiner::check_tree(const state::Tree& tree, Examined& examined) {
  const auto& seal = tree.seal();
  const bool has_expired = tree.id() < horizon_.first_payload();
  const auto remains = horizon_.remains(tree.id());
  const auto stored = has_expired ? std::nullopt : storage_.get(Family::bodies, key_of(tree.id()));
  const auto bodies = column_in(stored, tree.size());

  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const Id id = tree.id() + leaf;
    Digest payload{};
    if (const auto gone = remains.find(leaf); gone != remains.end()) {
      if (!has_expired && (!bodies || (*bodies)[leaf] != state::empty_body)) {
        return fmt::format("something lies in place of the erased payload of message {}", raw(id));
      }
      payload = gone->second;
      if (!has_expired) examined.erasures.push_back({id});
    } else if (bodies && (*bodies)[leaf].size() == wire::salt_bytes + tree.payload_sizes()[leaf]) {
      payload = wire::payload_digest((*bodies)[leaf]);
      ++examined.payloads;
    } else {
      return fmt::format("the payload of message {} is missing or has another size", raw(id));
    }
    if (wire::message_digest(seal.stream, seal.first_counter + leaf, tree.headers()[leaf], payload) !=
        tree.digests()[leaf]) {
      return fmt::format("the header or payload of message {} is not what {} signed", raw(id),
                         printable(seal.sender));
    }
  }
  return signers_.fault(seal, wire::MerkleTree(tree.digests()).root(), tree.time());
}

}  // namespace sealbus::audit
