#include "wire/runs.hpp"

#include <algorithm>

namespace sealbus::wire {

Runs normalized(Runs runs) {
  std::ranges::sort(runs, {}, &fb::Run::first);
  std::size_t kept = 0;
  for (const auto run : runs) {
    if (run.first() >= run.end()) continue;
    if (kept > 0 && run.first() <= runs[kept - 1].end()) {
      runs[kept - 1] = {runs[kept - 1].first(), std::max(runs[kept - 1].end(), run.end())};
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
  return runs;
}

Runs normalized(std::span<const fb::Run> first, std::span<const fb::Run> second) {
  Runs both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return normalized(std::move(both));
}

bool contains(std::span<const fb::Run> runs, Id id) {
  const auto run = std::ranges::upper_bound(runs, raw(id), {}, &fb::Run::end);
  return run != runs.end() && run->first() <= raw(id);
}

}  // namespace sealbus::wire
