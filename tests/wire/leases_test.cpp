#include "state/leases.hpp"

#include <doctest/doctest.h>

#include <map>
#include <random>

#include "state/apply.hpp"
#include "wire/runs.hpp"

using namespace sealbus;

namespace {

struct Terms {
  /// 0 while the message waits.
  std::uint64_t stream = 0;
  std::uint32_t failures = 0;

  bool operator==(const Terms&) const = default;
};

/// The same queue, kept message by message.
using Model = std::map<std::uint64_t, Terms>;

Model expand(const fb::QueueT& queue) {
  Model model;
  std::uint64_t end = 0;
  for (const auto& lease : queue.leases) {
    REQUIRE((end <= lease.run().first() && lease.run().first() < lease.run().end()));
    end = lease.run().end();
    wire::for_each_id({&lease.run(), 1}, [&](Id id) {
      model[raw(id)] = {lease.holder().stream(), lease.failures()};
    });
  }
  return model;
}

void settle(Model& model, const fb::SettledT& settled) {
  const auto stream = settled.holder.stream();
  Model left;
  for (auto [id, terms] : model) {
    if (terms.stream == stream || terms.stream == 0) {
      if (wire::contains(settled.done, Id{id})) continue;
      if (terms.stream == stream && wire::contains(settled.failed, Id{id})) terms = {0, terms.failures + 1};
      if (settled.rest != fb::Rest::stays && wire::contains(settled.kept, Id{id})) {
        terms.stream = stream;
      } else if (settled.rest != fb::Rest::stays && terms.stream == stream) {
        terms = {0, terms.failures + (settled.rest == fb::Rest::failed ? 1 : 0)};
      }
    }
    left[id] = terms;
  }
  model = left;
}

}  // namespace

TEST_CASE("leases kept as runs agree with leases kept one by one") {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    std::mt19937 random(seed);
    fb::QueueT queue{.cursor = 1};
    Model model;
    std::vector<std::uint64_t> buried;
    const auto some_runs = [&] {
      wire::Runs runs;
      for (auto count = random() % 4; count > 0; --count) {
        const auto first = random() % (queue.cursor + 2);
        runs.emplace_back(first, first + random() % 8);
      }
      return wire::normalized(std::move(runs));
    };

    for (int step = 0; step < 120; ++step) {
      INFO("seed ", seed, ", step ", step);
      const fb::Holder holder(1 + random() % 3, 1);
      fb::HandedT handed{.holder = holder, .cursor = queue.cursor};
      const auto hand = [&](std::uint64_t id) {
        wire::append(random() % 4 == 0 ? handed.withheld : handed.read, Id{id});
        model[id].stream = holder.stream();
      };
      const auto action = random() % 8;
      if (action < 2) {
        for (auto count = 1 + random() % 6; count > 0; --count) hand((handed.cursor += 1 + random() % 2) - 1);
        state::lease(queue, handed);
      } else if (action == 2) {
        for (const auto& [id, terms] : model) {
          if (terms.stream == 0 && random() % 2 == 0) hand(id);
        }
        state::lease(queue, handed);
      } else if (action == 3 && !model.empty()) {
        buried.push_back(std::next(model.begin(), random() % model.size())->first);
        model.erase(buried.back());
        state::forget(queue, {{buried.back(), buried.back() + 1}});
      } else if (action == 4 && !buried.empty()) {
        model[buried.back()] = {};
        state::requeue(queue, {{buried.back(), buried.back() + 1}});
        buried.pop_back();
      } else {
        const fb::SettledT settled{
            {}, 0, holder, some_runs(), some_runs(), some_runs(), static_cast<fb::Rest>(random() % 3)};
        settle(model, settled);
        state::settle(queue, settled);
      }
      REQUIRE((expand(queue) == model));
    }
  }
}

TEST_CASE("a peer's runs are put in order") {
  const auto runs = wire::normalized(wire::Runs{{8, 9}, {5, 2}, {1, 3}, {3, 4}, {2, 3}, {6, 6}});
  std::vector<std::uint64_t> ids;
  for (std::uint64_t id = 0; id < 10; ++id) {
    if (wire::contains(runs, Id{id})) ids.push_back(id);
  }
  CHECK(ids == std::vector<std::uint64_t>{1, 2, 3, 8});
  CHECK(runs.size() == 2);
}
