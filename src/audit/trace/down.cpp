#include <map>
#include <set>

#include "audit/trace/walks.hpp"
#include "base/names.hpp"
#include "lineage/descent.hpp"

namespace sealbus::audit {
namespace {

using state::Logged;

/// Draws a descent as a graph, and counts what each agent had to do with it.
class Drawing final : public lineage::Witness {
 public:
  Drawing(Graph& graph, Id root) : graph_(graph), root_(root) {}

  bool admit(const Logged& message) override { return graph_.admit(message.id()); }
  [[nodiscard]] bool is_full() const override { return graph_.truncated; }

  void link(const Logged& earlier, const Logged& later, bool by_store) override {
    graph_.link(earlier, later, by_store ? Kind::store : kind_between(earlier.id(), later));
  }

  bool visit(const Logged& message, const std::vector<Holding>& holdings) override {
    graph_.write(message, [&](JsonWriter& node) { list_holders(node, holdings); });
    if (message.id() != root_ && message.sender() != broker_name) ++agents_[message.sender()].sent;
    return !graph_.is_too_large();
  }

  void summarise(JsonWriter& out) const {
    for (const auto& agent : agents_) {
      out.object({}, [&] {
        out.text("name", agent.first);
        out.number("read", agent.second.read);
        out.number("references", agent.second.references);
        out.number("sent", agent.second.sent);
      });
    }
  }

 private:
  struct Counts {
    std::size_t read = 0;
    std::size_t references = 0;
    std::size_t sent = 0;
  };

  void list_holders(JsonWriter& node, const std::vector<Holding>& holdings) {
    std::set<std::string> readers;
    std::set<std::string> holders;
    for (const auto& holding : holdings) (holding.withheld ? holders : readers).insert(holding.agent);
    std::erase_if(holders, [&](const std::string& agent) { return readers.contains(agent); });
    for (const auto& agent : readers) ++agents_[agent].read;
    for (const auto& agent : holders) ++agents_[agent].references;
    node.list_if_any("read_by", readers);
    node.list_if_any("withheld_from", holders);
  }

  Graph& graph_;
  Id root_;
  std::map<std::string, Counts> agents_;
};

}  // namespace

void walk_down(Records& records, Graph& graph, Id root, JsonWriter& out) {
  Drawing drawing(graph, root);
  lineage::Descent descent(records, records.archive.policy, drawing,
                           lineage::Descent::StoreReaders::by_policy, records.state.log.next());
  descent.add_root(root);
  while (descent.explore() || (!graph.truncated && descent.sweep())) {
    records.archive.check_stop();
    if (descent.cost() > limits::trace_steps) graph.truncated = true;
  }
  out.array("agents", [&] { drawing.summarise(out); });
}

}  // namespace sealbus::audit
