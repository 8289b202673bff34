#include "workloads/lineage.hpp"

#include <unordered_set>

#include "admin/operator.hpp"

namespace sealbus::bench {
namespace {

PendingReceipt publish(Client& author, std::vector<Ref> parents) {
  return author.publish_async("aside.lineage", std::string(Traffic().size, 'x'),
                              {.parents = std::move(parents), .tags = {bench_tag}});
}

Seconds time_trace(admin::Operator& admin, const std::vector<Ref>& members, bool down) {
  const Id from = (down ? members.front() : members.back()).id;
  const auto start = Clock::now();
  const auto answer = admin.ask("trace", {{"id", to_string(from)}, {"down", down}}, patience);
  const auto taken = since(start);

  std::unordered_set<std::string> found;
  for (const auto& node : answer.at("nodes")) found.insert(node.at("id").get<std::string>());
  const bool is_whole =
      std::ranges::all_of(members, [&](const Ref& member) { return found.contains(to_string(member.id)); });
  if (!is_whole || found.size() != members.size()) {
    fail("A trace found {} messages, which are not the {} that were sent.", found.size(), members.size());
  }
  return taken;
}

}  // namespace

Lineage::Lineage(const Sealbus& sealbus, std::size_t number)
    : sealbus_(sealbus),
      chain_author_(sealbus.connect("author", authors * number)),
      family_author_(sealbus.connect("author", authors * number + 1)),
      chain_{publish(chain_author_, {}).get()},
      family_{publish(family_author_, {}).get()} {}

void Lineage::grow() {
  const auto hop = publish(chain_author_, {chain_.back()});
  std::vector<PendingReceipt> children;
  while (children.size() < descendants / steps) {
    children.push_back(publish(family_author_, {family_[random_() % family_.size()]}));
  }
  chain_.push_back(hop.get());
  for (const auto& child : children) family_.push_back(child.get());
}

Lineage::Times Lineage::trace() const {
  admin::Operator admin(sealbus_.bus(), admin::Operator::Needs::running_broker);
  return {time_trace(admin, chain_, false), time_trace(admin, family_, true)};
}

}  // namespace sealbus::bench
