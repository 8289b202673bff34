#pragma once

#include "wire/flat.hpp"

namespace sealbus::wire {

/// A set of ids. Unless it came from a peer or from `append` out of order, it ascends without overlap.
using Runs = std::vector<fb::Run>;

/// Works on any sequence of runs, such as a deque.
template <typename Sequence>
void append(Sequence& runs, Id id) {
  if (!runs.empty() && runs.back().end() == raw(id)) {
    runs.back() = {runs.back().first(), raw(id) + 1};
  } else {
    runs.emplace_back(raw(id), raw(id) + 1);
  }
}

/// Sorts, joins neighbours and drops empty runs.
Runs normalized(Runs runs);
Runs normalized(std::span<const fb::Run> first, std::span<const fb::Run> second = {});

bool contains(std::span<const fb::Run> runs, Id id);

template <typename Visit>
void for_each_id(std::span<const fb::Run> runs, Visit visit) {
  for (const auto& run : runs) {
    for (auto id = run.first(); id < run.end(); ++id) visit(Id{id});
  }
}

}  // namespace sealbus::wire
