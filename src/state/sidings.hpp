#pragma once

#include <log_generated.h>

#include <map>

#include "state/keys.hpp"
#include "state/storage.hpp"
#include "wire/runs.hpp"

namespace sealbus::state {

/// What a message waits for: a screen's verdict, or else an agent's release.
struct Wait {
  Id screen = Id::none;
  std::string agent;

  auto operator<=>(const Wait&) const = default;
};

/// A queue's sidings, each with its first message. Those that wait for agents sort first.
using SidingHeads = std::map<Wait, Id>;

/// Messages that a queue has set aside, so that others can pass them. A queue has a siding for each thing
/// that its messages wait for. They are on disk only, a row for each tree, so they may grow as long as the
/// log.
class Sidings {
 public:
  explicit Sidings(Storage& storage) : storage_(storage) {}

  void add(Id queue, const Wait& wait, const wire::Runs& messages);
  void remove(Id queue, const Wait& wait, const wire::Runs& messages);
  /// Empties the queue's sidings, or if they are long a part of them.
  void clear_some(Id queue);

  [[nodiscard]] bool contains(Id queue, const Wait& wait, Id message);
  /// Calls visit(messages) for each tree in the siding, from the one that holds `first`, until it returns
  /// false.
  void walk(Id queue, const Wait& wait, Id first, const std::function<bool(const wire::Runs&)>& visit);
  SidingHeads heads(Id queue);
  /// The first queue from this one on that has a siding.
  std::optional<Id> queue_from(Id queue);

 private:
  wire::Runs read(const std::string& key);
  void write(const std::string& key, const wire::Runs& messages);

  Storage& storage_;
};

}  // namespace sealbus::state
