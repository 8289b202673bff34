#pragma once

#include <views_generated.h>

#include <functional>

#include "state/storage.hpp"
#include "state/tree.hpp"

namespace sealbus::state {

/// A message that names another as a parent or an attachment, or read what that one wrote to a store.
struct Edge {
  Id parent;
  Id child;
};

/// One of an agent's trees, with enough to tell whether something that the agent read can have shaped it.
struct Sent {
  Id tree;
  /// The sessions whose exposure its messages draw on. Id::none stands for all of the agent's.
  std::vector<Id> recalls;
};

/// Whose exposure a message draws on: its session's, all (Id::none), or nothing.
std::optional<Id> recall_of(const Ruling& ruling);

/// Return false to stop.
using IdVisitor = std::function<bool(Id)>;

void erase_range(Storage& storage, std::string_view first, std::string_view end);

/// Ways into the log other than by id. A tree costs a few keys however many messages it has.
class Indexes {
 public:
  explicit Indexes(Storage& storage) : storage_(storage) {}

  void add_tree(const Tree& tree);
  void add_handover(std::string_view agent, Id handover);

  /// The edges from any message of this tree, by ascending child.
  std::vector<Edge> edges_from(Id tree);
  /// The agent's trees from `first` on, oldest first.
  void sent_since(std::string_view agent, Id first, const std::function<bool(Sent)>& visit);
  /// The agent's Handed entries before `end`, newest first.
  void handovers_before(std::string_view agent, Id end, const IdVisitor& visit);
  /// Trees with routed messages from `first` on, each with its topics, one a line.
  void topics_since(Id first, const std::function<bool(Id tree, std::string_view topics)>& visit);
  /// The zones from `first` on that have a time from `since` up to `until`.
  void zones_since(Id first, Time since, Time until,
                   const std::function<bool(Id zone, const fb::ZoneT&)>& visit);

  void add_clearing(Id entry);
  /// The AgentCleared and StoreCleared entries from `first` on. Version 0.1.0 did not index its own.
  void clearings_since(Id first, const IdVisitor& visit);

  /// The tree that began with this counter.
  std::optional<Id> tree_at(Id stream, std::uint64_t first_counter);
  /// The stream's last tree and its first counter. If all have been trimmed, Id::none and the next counter.
  std::optional<std::pair<Id, std::uint64_t>> last_tree_of(Id stream);

  void remove_tree(const Tree& tree);
  void remove_handover(std::string_view agent, Id handover);
  void remove_stream(Id stream);
  /// Removes a view's rows whose keys begin with an id from `first` up to `end`. Not for a Table's view.
  void remove_between(View view, Id first, Id end) {
    erase_range(storage_, key_of(view, first), key_of(view, end));
  }

 private:
  void add_topics(const Tree& tree);
  void add_edges(const Tree& tree);

  Storage& storage_;
};

}  // namespace sealbus::state
