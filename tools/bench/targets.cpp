#include "targets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sealbus::bench {

using enum Target::Bound;

std::vector<Target> targets() {
  const Yardstick unsigned_peer{"the faster unsigned peer", {"jetstream", "redis"}};
  const Yardstick signed_peer{"the faster signed peer", {"jetstream-signed", "redis-signed"}};
  const auto own = [](std::string_view name, std::string_view metric, std::string_view workload = {}) {
    return Yardstick{name, {"sealbus"}, metric, workload};
  };
  const auto fixed = [](double value, std::string_view unit) { return Yardstick{unit, {}, {}, {}, value}; };
  return {
      {"stream-256", "", at_least, 2, unsigned_peer},
      {"stream-256", "", at_least, 10, signed_peer},
      {"stream-4k", "", at_least, 0.8, unsigned_peer},
      {"stream-4k", "", at_least, 2, signed_peer},
      {"fanout-16", "", at_least, 2, unsigned_peer},
      {"large", "", at_least, 0.8, signed_peer},
      {"agents-700", "rate", at_least, 0.65, own("the signature limit", "limit")},
      {"latency", "p50", at_most, 1, {"signed Redis", {"redis-signed"}, "p50"}},
      {"latency", "p99", under, 2, own("p50", "p50")},
      {"tool-call", "p50", under, 2.5, own("latency's p50", "p50", "latency")},
      {"cluster-256", "", at_least, 0.5, own("stream-256", "", "stream-256")},
      {"failover", "killed", under, 1, fixed(5, "s")},
      {"failover", "paused", under, 1, fixed(5, "s")},
      {"python-256", "", at_least, 0.5, own("stream-256", "", "stream-256")},
      {"mcp-call", "added", under, 1, fixed(2000, "us")},
      {"backlog", "", at_least, 1, own("stream-256", "", "stream-256")},
      {"trace", "up", under, 1, fixed(10, "ms")},
      {"trace", "down", under, 1, fixed(200, "ms")},
      {"trace", "up", under, 2, own("a tenth of the store", "up-tenth")},
      {"trace", "down", under, 2, own("a tenth of the store", "down-tenth")},
      {"audit", "default", under, 1, fixed(200, "ms")},
      {"audit", "all", under, 1, fixed(200, "ms")},
      {"footprint", "resident", under, 1, fixed(512, "MiB")},
      {"footprint", "ready", under, 1, fixed(2, "s")},
      {"footprint", "idle-cpu", under, 1, fixed(1, "% of a core")},
      {"footprint", "disk", under, 1, fixed(250, "B")},
      {"decision-1000", "", under, 1, fixed(5, "us")},
  };
}

std::string Target::text() const {
  const std::string_view relation = bound == at_least ? "at least" : bound == at_most ? "at most" : "under";
  return against.systems.empty()
             ? fmt::format("{} {:g} {}", relation, factor * against.constant, against.name)
             : fmt::format("{} {:g}x {}", relation, factor, against.name);
}

std::optional<double> Target::yardstick(const Results& results) const {
  double greatest = against.constant;
  for (const auto system : against.systems) {
    const auto value =
        results.median(against.workload.empty() ? workload : against.workload, system, against.metric);
    if (!value) return std::nullopt;
    greatest = std::max(greatest, *value);
  }
  return greatest;
}

bool Target::is_met(double ratio) const {
  return bound == at_least ? ratio >= factor : bound == at_most ? ratio <= factor : ratio < factor;
}

}  // namespace sealbus::bench
