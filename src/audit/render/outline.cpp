#include "audit/render/outline.hpp"

#include <algorithm>
#include <unordered_map>

#include "audit/render/words.hpp"

namespace sealbus::audit {
namespace {

/// A branch with no more levels than this is simply indented.
constexpr std::size_t indented_levels = 5;

std::string_view id_at(const json& object, const char* key) {
  return object.at(key).get_ref<const std::string&>();
}

/// Ids have no leading zeros.
bool is_earlier(std::string_view left, std::string_view right) {
  return std::pair(left.size(), left) < std::pair(right.size(), right);
}

/// Going up: the earlier message holds the arguments, and brought no tag.
bool is_mere_match(const json& edge) { return edge.at("kind") == "possible" && edge.at("tags").empty(); }

/// Children come after their parents in `branches`, so one pass from the back sees each before its parent.
void choose_trunks(std::vector<Branch>& branches) {
  std::vector<std::size_t> size(branches.size(), 1);
  std::vector<std::size_t> height(branches.size(), 1);
  for (auto index = branches.size(); index-- > 0;) {
    auto& children = branches[index].children;
    for (const auto child : children) {
      size[index] += size[child];
      height[index] = std::max(height[index], height[child] + 1);
    }
    if (height[index] <= indented_levels + 1) continue;
    const auto largest =
        std::ranges::max_element(children, {}, [&](std::size_t child) { return size[child]; });
    std::rotate(largest, std::next(largest), children.end());
    branches[index].runs_on = true;
  }
  // A chain that has begun to run on does so to its end.
  for (const auto& branch : branches) {
    if (!branch.runs_on) continue;
    auto& next = branches[branch.children.back()];
    next.runs_on = next.runs_on || next.children.size() == 1;
  }
}

}  // namespace

std::vector<Branch> outline_of(const json& trace) {
  const bool down = trace.at("direction") == "down";
  std::vector<Branch> branches;
  for (const auto& node : trace.at("nodes")) branches.push_back({&node});
  std::ranges::sort(branches, [&](const Branch& left, const Branch& right) {
    return is_earlier(id_at(*(down ? left : right).node, "id"), id_at(*(down ? right : left).node, "id"));
  });
  std::unordered_map<std::string_view, std::size_t> index_of;
  for (const auto& branch : branches) index_of.emplace(id_at(*branch.node, "id"), index_of.size());
  const auto near_end = [&](const json& edge) { return index_of.at(id_at(edge, down ? "from" : "to")); };
  const auto far_end = [&](const json& edge) { return index_of.at(id_at(edge, down ? "to" : "from")); };

  for (const auto& edge : trace.at("edges")) {
    const json*& chosen = branches[far_end(edge)].edge;
    if (chosen == nullptr || (is_declared(edge) && !is_declared(*chosen))) chosen = &edge;
  }
  for (const auto& edge : trace.at("edges")) {
    auto& branch = branches[near_end(edge)];
    if (branches[far_end(edge)].edge == &edge) {
      branch.children.push_back(far_end(edge));
    } else {
      branch.other_edges.push_back(&edge);
    }
  }
  const auto comes_first = [&](std::size_t child) { return down || !is_mere_match(*branches[child].edge); };
  for (auto& branch : branches) {
    std::stable_partition(branch.children.begin(), branch.children.end(), comes_first);
  }
  choose_trunks(branches);
  return branches;
}

}  // namespace sealbus::audit
