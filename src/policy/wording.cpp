#include "policy/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::policy {
namespace {

constexpr std::size_t longest_listing = 20;

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto previous = row;
  auto earlier = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    earlier.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] =
          std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], earlier[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string listing(const Names& names) {
  const auto shown = std::min(names.size(), longest_listing);
  auto text = printable(fmt::to_string(fmt::join(names.begin(), names.begin() + shown, ", ")));
  return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

std::string nearest(std::string_view typed, const Names& known) {
  if (typed.size() > limits::name_bytes) return {};
  std::string best;
  std::size_t least = std::max<std::size_t>(1, typed.size() / 3) + 1;
  for (const auto& name : known) {
    const auto distance = edit_distance(typed, name);
    if (distance >= least) continue;
    least = distance;
    best = name;
  }
  return best;
}

std::string suggest(std::string_view typed, Names known) {
  std::ranges::sort(known);
  if (const auto near = nearest(typed, known); !near.empty()) return fmt::format("Did you mean '{}'?", near);
  return known.empty() ? "There are none to choose from." : fmt::format("Choose from: {}.", listing(known));
}

}  // namespace sealbus::policy
