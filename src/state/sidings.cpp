#include "state/sidings.hpp"

#include <algorithm>
#include <cstring>

namespace sealbus::state {
namespace {

constexpr std::size_t rows_cleared_at_once = 4096;
constexpr std::size_t queue_offset = sizeof(View);
constexpr std::size_t screen_offset = queue_offset + sizeof(Id);
constexpr std::size_t agent_offset = screen_offset + sizeof(Id);

std::string siding_key(Id queue, const Wait& wait) {
  return key_of(View::sidings, queue, wait.screen, wait.agent);
}

std::string row_key(Id queue, const Wait& wait, Id message) {
  return siding_key(queue, wait) + key_of(entry_of(message));
}

wire::Runs runs_in(std::string_view row) {
  wire::Runs runs(row.size() / sizeof(fb::Run));
  std::memcpy(static_cast<void*>(runs.data()), row.data(), row.size());
  return runs;
}

std::map<Id, wire::Runs> by_tree(const wire::Runs& messages) {
  std::map<Id, wire::Runs> trees;
  for (const auto& run : messages) {
    for (Id first{run.first()}; raw(first) < run.end(); first = entry_after(first))
      trees[entry_of(first)].emplace_back(raw(first), std::min(run.end(), raw(entry_after(first))));
  }
  return trees;
}

}  // namespace

wire::Runs Sidings::read(const std::string& key) {
  const auto row = storage_.get(Family::views, key);
  return row ? runs_in(*row) : wire::Runs();
}

void Sidings::write(const std::string& key, const wire::Runs& messages) {
  if (messages.empty()) return storage_.erase(Family::views, key);
  storage_.put(Family::views, key,
               {reinterpret_cast<const char*>(messages.data()), messages.size() * sizeof(fb::Run)});
}

void Sidings::add(Id queue, const Wait& wait, const wire::Runs& messages) {
  for (const auto& [tree, added] : by_tree(messages)) {
    const auto key = row_key(queue, wait, tree);
    write(key, wire::normalized(read(key), added));
  }
}

void Sidings::remove(Id queue, const Wait& wait, const wire::Runs& messages) {
  for (const auto& tree : by_tree(messages)) {
    const auto key = row_key(queue, wait, tree.first);
    wire::Runs kept;
    wire::for_each_id(read(key), [&](Id id) {
      if (!wire::contains(tree.second, id)) wire::append(kept, id);
    });
    write(key, kept);
  }
}

void Sidings::clear_some(Id queue) {
  std::vector<std::string> keys;
  const auto prefix = key_of(View::sidings, queue);
  storage_.scan(Family::views, prefix, end_of(prefix), [&](std::string_view key, std::string_view /*row*/) {
    keys.emplace_back(key);
    return keys.size() < rows_cleared_at_once;
  });
  for (const auto& key : keys) storage_.erase(Family::views, key);
}

bool Sidings::contains(Id queue, const Wait& wait, Id message) {
  return wire::contains(read(row_key(queue, wait, message)), message);
}

void Sidings::walk(Id queue, const Wait& wait, Id first,
                   const std::function<bool(const wire::Runs&)>& visit) {
  storage_.scan(Family::views, row_key(queue, wait, first), end_of(siding_key(queue, wait)),
                [&](std::string_view /*key*/, std::string_view row) { return visit(runs_in(row)); });
}

SidingHeads Sidings::heads(Id queue) {
  SidingHeads heads;
  auto from = key_of(View::sidings, queue);
  for (const auto end = end_of(from);;) {
    std::optional<Wait> wait;
    storage_.scan(Family::views, from, end, [&](std::string_view key, std::string_view row) {
      key.remove_suffix(sizeof(Id));
      wait = {id_at(key, screen_offset), std::string(name_at(key, agent_offset))};
      heads[*wait] = Id{runs_in(row).front().first()};
      return false;
    });
    if (!wait) return heads;
    from = end_of(siding_key(queue, *wait));
  }
}

std::optional<Id> Sidings::queue_from(Id queue) {
  std::optional<Id> found;
  storage_.scan(Family::views, key_of(View::sidings, queue), end_of(key_of(View::sidings)),
                [&](std::string_view key, std::string_view /*row*/) {
                  found = id_at(key, queue_offset);
                  return false;
                });
  return found;
}

}  // namespace sealbus::state
