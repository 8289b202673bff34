#include "state/indexes.hpp"

#include <algorithm>
#include <utility>

namespace sealbus::state {
namespace {

/// How the `children` view stores an edge: the key has both entries.
struct LeafPair {
  Leaf parent;
  Leaf child;
};

std::string pack_recalls(const Tree& tree) {
  std::vector<Id> recalls;
  for (const auto& ruling : tree.rulings()) {
    if (const auto recall = recall_of(ruling)) recalls.push_back(*recall);
  }
  std::ranges::sort(recalls);
  recalls.erase(std::unique(recalls.begin(), recalls.end()), recalls.end());
  std::string packed;
  for (const Id recall : recalls) append_part(packed, recall);
  return packed;
}

}  // namespace

std::optional<Id> recall_of(const Ruling& ruling) {
  if (ruling.memory == fb::Memory::message) return std::nullopt;
  return ruling.memory == fb::Memory::session ? ruling.session : Id::none;
}

void Indexes::add_tree(const Tree& tree) {
  const auto& seal = tree.seal();
  storage_.put(Family::views, key_of(View::sent, seal.sender, tree.id()), pack_recalls(tree));
  if (seal.stream != Id::none) {
    storage_.put(Family::views, key_of(View::receipts, seal.stream, seal.first_counter), key_of(tree.id()));
  }
  add_topics(tree);
  add_edges(tree);
}

void Indexes::add_topics(const Tree& tree) {
  std::string lines;
  // A small sieve drops most repeats; those that get through only cost space.
  std::array<std::string_view, 256> seen{};
  std::string_view previous;
  for (Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    if (!tree.is_routed(leaf)) continue;
    const auto topic = tree.header(leaf).subject();
    if (std::exchange(previous, topic) == topic) continue;
    if (std::exchange(seen[std::hash<std::string_view>{}(topic) % seen.size()], topic) == topic) continue;
    lines.append(topic) += '\n';
  }
  if (!lines.empty()) storage_.put(Family::views, key_of(View::topics, tree.id()), lines);
}

void Indexes::add_edges(const Tree& tree) {
  std::vector<Edge> edges;
  for (Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto& ruling = tree.ruling(leaf);
    if (!ruling.has_true_parents()) continue;
    const Id child = tree.id() + leaf;
    const auto header = tree.header(leaf);
    for (const auto& parent : header.parents()) edges.push_back({Id{parent.id()}, child});
    for (const auto& attachment : header.attachments()) edges.push_back({Id{attachment.id()}, child});
    for (const auto& origin : ruling.origins) {
      if (origin.cause == Cause::store) edges.push_back({origin.message, child});
    }
  }
  const auto parent_tree = [](const Edge& edge) { return entry_of(edge.parent); };
  if (!std::ranges::is_sorted(edges, {}, parent_tree)) std::ranges::stable_sort(edges, {}, parent_tree);

  std::vector<LeafPair> pairs;
  for (auto edge = edges.begin(); edge != edges.end(); pairs.clear()) {
    const Id parents = parent_tree(*edge);
    for (; edge != edges.end() && parent_tree(*edge) == parents; ++edge) {
      pairs.push_back({leaf_of(edge->parent), leaf_of(edge->child)});
    }
    storage_.put(Family::views, key_of(View::children, parents, tree.id()),
                 {reinterpret_cast<const char*>(pairs.data()), pairs.size() * sizeof(LeafPair)});
  }
}

void Indexes::add_handover(std::string_view agent, Id handover) {
  storage_.put(Family::views, key_of(View::inbox, agent, handover), {});
}

std::vector<Edge> Indexes::edges_from(Id tree) {
  std::vector<Edge> edges;
  const auto prefix = key_of(View::children, tree);
  storage_.scan(Family::views, prefix, end_of(prefix), [&](std::string_view key, std::string_view pairs) {
    for (LeafPair pair{}; !pairs.empty(); pairs.remove_prefix(sizeof pair)) {
      std::memcpy(&pair, pairs.data(), sizeof pair);
      edges.push_back({tree + pair.parent, last_id(key) + pair.child});
    }
    return true;
  });
  return edges;
}

void Indexes::sent_since(std::string_view agent, Id first, const std::function<bool(Sent)>& visit) {
  storage_.scan(Family::views, key_of(View::sent, agent, first), end_of(key_of(View::sent, agent)),
                [&](std::string_view key, std::string_view recalls) {
                  Sent sent{last_id(key)};
                  for (; !recalls.empty(); recalls.remove_prefix(sizeof(Id)))
                    sent.recalls.push_back(id_at(recalls, 0));
                  return visit(std::move(sent));
                });
}

void Indexes::handovers_before(std::string_view agent, Id end, const IdVisitor& visit) {
  storage_.scan_back(Family::views, key_of(View::inbox, agent), key_of(View::inbox, agent, end),
                     [&](std::string_view key, std::string_view /*empty*/) { return visit(last_id(key)); });
}

void Indexes::topics_since(Id first, const std::function<bool(Id, std::string_view)>& visit) {
  storage_.scan(Family::views, key_of(View::topics, first), end_of(key_of(View::topics)),
                [&](std::string_view key, std::string_view topics) { return visit(last_id(key), topics); });
}

void Indexes::add_clearing(Id entry) { storage_.put(Family::views, key_of(View::clearings, entry), {}); }

void Indexes::clearings_since(Id first, const IdVisitor& visit) {
  storage_.scan(Family::views, key_of(View::clearings, first), end_of(key_of(View::clearings)),
                [&](std::string_view key, std::string_view /*empty*/) { return visit(last_id(key)); });
}

void Indexes::zones_since(Id first, Time since, Time until,
                          const std::function<bool(Id, const fb::ZoneT&)>& visit) {
  std::string aligned;
  storage_.scan(Family::views, key_of(View::zones, first), end_of(key_of(View::zones)),
                [&](std::string_view key, std::string_view row) {
                  const auto& stored = *flatbuffers::GetRoot<fb::Zone>(aligned.assign(row).data());
                  if (time_at(stored.latest()) < since || time_at(stored.earliest()) >= until) return true;
                  fb::ZoneT zone;
                  stored.UnPackTo(&zone);
                  return visit(last_id(key), zone);
                });
}

std::optional<Id> Indexes::tree_at(Id stream, std::uint64_t first_counter) {
  const auto stored = storage_.get(Family::views, key_of(View::receipts, stream, first_counter));
  return stored ? std::optional(last_id(*stored)) : std::nullopt;
}

std::optional<std::pair<Id, std::uint64_t>> Indexes::last_tree_of(Id stream) {
  std::optional<std::pair<Id, std::uint64_t>> last;
  const auto prefix = key_of(View::receipts, stream);
  storage_.scan_back(Family::views, prefix, end_of(prefix), [&](std::string_view key, std::string_view id) {
    last.emplace(last_id(id), raw(last_id(key)));
    return false;
  });
  return last;
}

void Indexes::remove_tree(const Tree& tree) {
  const auto& seal = tree.seal();
  storage_.erase(Family::views, key_of(View::sent, seal.sender, tree.id()));
  storage_.erase(Family::views, key_of(View::topics, tree.id()));
  // A store's taint outlives the command that wrote it, so such an edge can be younger than the horizon.
  for (const auto& ruling : tree.rulings()) {
    for (const auto& origin : ruling.origins) {
      if (origin.cause != Cause::store) continue;
      storage_.erase(Family::views, key_of(View::children, entry_of(origin.message), tree.id()));
    }
  }
  if (seal.stream == Id::none) return;
  storage_.erase(Family::views, key_of(View::receipts, seal.stream, seal.first_counter));
  // Without this a used counter could be used again.
  const std::uint64_t next = seal.first_counter + tree.size();
  if (!tree_at(seal.stream, next)) {
    storage_.put(Family::views, key_of(View::receipts, seal.stream, next), key_of(Id::none));
  }
}

void Indexes::remove_handover(std::string_view agent, Id handover) {
  storage_.erase(Family::views, key_of(View::inbox, agent, handover));
}

void Indexes::remove_stream(Id stream) {
  erase_range(storage_, key_of(View::counted, stream), end_of(key_of(View::counted, stream)));
  if (const auto last = last_tree_of(stream)) {
    storage_.erase(Family::views, key_of(View::receipts, stream, last->second));
  }
}

void erase_range(Storage& storage, std::string_view first, std::string_view end) {
  std::vector<std::string> keys;
  storage.scan(Family::views, first, end, [&](std::string_view key, std::string_view /*value*/) {
    keys.emplace_back(key);
    return true;
  });
  for (const auto& key : keys) storage.erase(Family::views, key);
}

}  // namespace sealbus::state
