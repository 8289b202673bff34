#include <fmt/format.h>

#include "core/control.hpp"
#include "state/containment.hpp"

namespace sealbus::core {

Answer list_groups(Desk& desk, const Order& /*order*/) {
  std::map<Id, std::size_t> members;
  for (const auto& [id, feed] : desk.switchboard.feeds()) members[feed.queue] += feed.link != nullptr ? 1 : 0;

  const auto& known = desk.topics.groups();
  auto groups = nlohmann::json::array();
  for (auto next = known.begin(); next != known.end() && groups.size() < limits::listed_rows; ++next) {
    const auto& queue = *desk.context.state.views.queues.find(next->second);
    std::uint64_t unacknowledged = 0;
    for (const auto& lease : queue.leases) unacknowledged += lease.run().end() - lease.run().first();
    groups.push_back({{"id", to_string(next->second)},
                      {"role", queue.role},
                      {"group", queue.group},
                      {"pattern", queue.pattern},
                      {"created_by", queue.creator},
                      {"members", members[next->second]},
                      {"unacknowledged", unacknowledged},
                      {"next", std::to_string(queue.cursor)}});
  }
  const auto omitted = known.size() - groups.size();
  return {{{"groups", std::move(groups)}, {"omitted", omitted}}};
}

Effect remove_group(Desk& desk, const Order& order) {
  const Id id = order.message("id");
  const auto* queue = desk.context.state.views.queues.find(id);
  if (queue == nullptr || queue->group.empty() || state::is_screen(*queue)) {
    throw Error(code::not_found(fmt::format("There is no group {}.", raw(id)),
                                "Use an id from `sealbus groups list`."));
  }
  return [&desk, id, name = queue->group] {
    desk.switchboard.end_feeds_of(id, code::not_found(fmt::format("An operator removed the group {}.", name),
                                                      "Subscribe again to start it anew."));
    desk.topics.remove_group(id);
  };
}

}  // namespace sealbus::core
