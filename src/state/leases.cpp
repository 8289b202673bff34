#include "state/leases.hpp"

#include <algorithm>

#include "state/apply.hpp"
#include "wire/runs.hpp"

namespace sealbus::state {
namespace {

using Leases = std::vector<fb::Lease>;

struct Terms {
  fb::Holder holder;
  std::uint32_t failures = 0;
};

void push(Leases& leases, fb::Run run, const Terms& terms) {
  if (!leases.empty()) {
    const auto& last = leases.back();
    if (last.run().end() == run.first() && feed_of(last.holder()) == feed_of(terms.holder) &&
        last.failures() == terms.failures) {
      run = {last.run().first(), run.end()};
      leases.pop_back();
    }
  }
  leases.emplace_back(run, terms.holder, terms.failures);
}

/// Cuts the leases at the edges of `runs`. Each piece gets the terms that change(terms, is_inside) returns,
/// or ends if it returns none.
template <typename Change>
void revise(Leases& leases, const wire::Runs& runs, Change change) {
  Leases revised;
  revised.reserve(leases.size() + 2);
  auto run = runs.begin();
  for (const auto& lease : leases) {
    for (auto first = lease.run().first(); first < lease.run().end();) {
      while (run != runs.end() && run->end() <= first) ++run;
      const bool inside = run != runs.end() && run->first() <= first;
      auto end = lease.run().end();
      if (run != runs.end()) end = std::min(end, inside ? run->end() : run->first());
      if (const std::optional<Terms> terms = change(Terms{lease.holder(), lease.failures()}, inside)) {
        push(revised, {first, end}, *terms);
      }
      first = end;
    }
  }
  leases = std::move(revised);
}

}  // namespace

void lease(fb::QueueT& queue, const fb::HandedT& handed) {
  const auto runs = wire::normalized(handed.read, handed.withheld);
  if (!runs.empty() && runs.front().first() < queue.cursor) {
    revise(queue.leases, runs, [&](Terms terms, bool inside) {
      return inside ? Terms{handed.holder, terms.failures} : terms;
    });
    return;
  }
  for (const auto& run : runs) push(queue.leases, run, {handed.holder});
  queue.cursor = handed.cursor;
}

void settle(fb::QueueT& queue, const fb::SettledT& settled) {
  const auto is_held = [&](const Terms& terms) { return feed_of(terms.holder) == feed_of(settled.holder); };
  // A client that was away too long may still finish or take back what nobody else has been given.
  const auto is_open = [&](const Terms& terms) { return is_held(terms) || terms.holder.stream() == 0; };

  if (!settled.done.empty()) {
    revise(queue.leases, settled.done, [&](Terms terms, bool inside) {
      return inside && is_open(terms) ? std::nullopt : std::optional(terms);
    });
  }
  if (!settled.failed.empty()) {
    revise(queue.leases, settled.failed, [&](Terms terms, bool inside) {
      return inside && is_held(terms) ? Terms{{}, terms.failures + 1} : terms;
    });
  }
  if (settled.rest != fb::Rest::stays) {
    revise(queue.leases, settled.kept, [&](Terms terms, bool inside) {
      if (inside && is_open(terms)) return Terms{settled.holder, terms.failures};
      if (!is_held(terms)) return terms;
      return Terms{{}, terms.failures + (settled.rest == fb::Rest::failed ? 1 : 0)};
    });
  }
}

void forget(fb::QueueT& queue, const wire::Runs& messages) {
  revise(queue.leases, messages,
         [](Terms terms, bool inside) { return inside ? std::nullopt : std::optional(terms); });
}

void requeue(fb::QueueT& queue, const wire::Runs& messages) {
  auto& leases = queue.leases;
  const auto known = std::ssize(leases);
  for (const auto& run : messages) leases.emplace_back(run, fb::Holder(), 0);
  std::ranges::inplace_merge(leases, leases.begin() + known, {},
                             [](const fb::Lease& lease) { return lease.run().first(); });
}

bool is_leased(const fb::QueueT& queue, Id message) {
  const auto lease = std::ranges::upper_bound(queue.leases, raw(message), {},
                                              [](const fb::Lease& known) { return known.run().end(); });
  return lease != queue.leases.end() && lease->run().first() <= raw(message);
}

}  // namespace sealbus::state
