#include <fmt/format.h>

#include <map>

#include "audit/render.hpp"
#include "audit/render/outline.hpp"
#include "audit/render/words.hpp"

namespace sealbus::audit {
namespace {

constexpr std::size_t listed_lines = 5;
constexpr std::size_t listed_agents = 20;

std::string title_of(const json& node) {
  const auto verdict = verdict_of(node);
  return verdict.empty() ? headline(node) : fmt::format("{}  [{}]", headline(node), verdict);
}

class Page {
 public:
  explicit Page(const json& trace)
      : trace_(trace), down_(trace.at("direction") == "down"), branches_(outline_of(trace)) {}

  std::string render() && {
    write_tree();
    text_ += '\n';
    down_ ? write_affected() : write_sources();
    if (trace_.value("truncated", false)) {
      line("Truncated: there is more than this. Raise --limit, or trace from a message at the edge.");
    }
    if (trace_.contains("received")) write_received();
    return std::move(text_);
  }

 private:
  /// A branch that waits to be written, with the margins of its first line and of the rest.
  struct Pending {
    std::size_t index;
    std::string gap;
    std::string label_margin;
    std::string margin;
  };

  template <typename... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
    text_ += '\n';
  }

  void write_tree() {
    for (std::vector<Pending> stack = {{0}}; !stack.empty();) {
      const auto next = std::move(stack.back());
      stack.pop_back();
      const auto& branch = branches_[next.index];
      if (branch.edge != nullptr) line("{}│\n{}{}", next.gap, next.label_margin, label_of(branch));
      write_node(branch, next.margin);

      const auto& margin = next.margin;
      for (auto child = branch.children.rbegin(); child != branch.children.rend(); ++child) {
        if (child != branch.children.rbegin()) {
          stack.push_back({*child, margin, margin + "├─ ", margin + "│  "});
        } else if (branch.runs_on) {
          stack.push_back({*child, margin, margin + (down_ ? "▼ " : "▲ "), margin});
        } else {
          stack.push_back({*child, margin, margin + "└─ ", margin + "   "});
        }
      }
    }
  }

  void write_node(const Branch& branch, const std::string& margin) {
    const auto& node = *branch.node;
    auto details = details_of(node);
    if (branch.edge == nullptr) {
      const auto session = node.contains("session") ? ", in session " + text_of(node, "session") : "";
      details.push_back({"time", text_of(node, "time") + session});
    }
    for (const json* edge : branch.other_edges) {
      details.push_back({down_ ? "also to" : "also",
                         fmt::format("{} ({}), shown elsewhere", text_of(*edge, down_ ? "to" : "from"),
                                     text_of(*edge, "kind"))});
    }
    line("{}{}", margin, title_of(node));
    write_details(details, margin + (branch.children.empty() ? "   " : "│  "));
  }

  void write_details(const std::vector<Detail>& details, std::string_view margin) {
    for (const auto& [label, text] : details) line("{}{:<8} {}", margin, label, text);
  }

  /// Why the branch is in the trace. Inferred links say so.
  [[nodiscard]] std::string label_of(const Branch& branch) const {
    const auto& edge = *branch.edge;
    const auto kind = text_of(edge, "kind");
    const auto tags = list_of(edge, "tags");
    if (kind == "exposure" && !down_) {
      return fmt::format("inferred: first exposed the sender to {}{}", tags,
                         branch.node->contains("matches") ? ", and it holds the arguments" : "");
    }
    std::string label;
    if (kind == "parent") {
      label = down_ ? "child" : "parent";
    } else if (kind == "attachment") {
      label = down_ ? "attached to" : "attachment";
    } else if (kind == "store") {
      label = down_ ? "inferred: read from the same store" : "inferred: written to the same store";
    } else {
      label =
          down_ ? "inferred: sent with that in memory" : "inferred: read earlier, and it holds the arguments";
    }
    if (edge.contains("reference")) label += ", as an unread reference";
    return tags.empty() ? label : fmt::format("{} (brings {})", label, tags);
  }

  static std::string place_of(const json& node) {
    return fmt::format("{}, from {}", text_of(node, "id"),
                       node.contains("source") ? text_of(node, "source") : text_of(node, "sender"));
  }

  void write_places(std::string_view what, const std::vector<const json*>& nodes) {
    for (std::size_t index = 0; index < std::min(nodes.size(), listed_lines); ++index) {
      line("{} {}", what, place_of(*nodes[index]));
    }
    if (nodes.size() > listed_lines) line("{} {} more", what, nodes.size() - listed_lines);
  }

  void write_sources() {
    std::map<std::string, std::vector<const json*>> entries;
    std::map<std::string, const json*> matching;
    for (auto index = branches_.size(); index-- > 0;) {
      const auto& node = *branches_[index].node;
      if (node.contains("matches")) matching[text_of(node, "id")] = &node;
      if (!node.contains("introduces")) continue;
      auto tags = json::array();
      for (const auto& tag : node["introduces"].items()) tags.push_back(tag.key());
      entries[list_of({{"tags", tags}}, "tags")].push_back(&node);
    }
    std::vector<const json*> leads;
    for (const auto& id : trace_.value("leads", json::array())) {
      if (matching.contains(id)) leads.push_back(matching[id]);
    }

    line("Traced {}.", counted(branches_.size(), "message"));
    for (const auto& [tags, nodes] : entries) write_places(fmt::format("Taint {} entered at", tags), nodes);
    write_places("The arguments first appear in", leads);
    if (!trace_.value("search_complete", true)) line("The search for the arguments left out older messages.");
  }

  void write_affected() {
    const auto agents = trace_.value("agents", json::array());
    line("Affected: {} and {}.", counted(branches_.size() - 1, "later message"),
         counted(agents.size(), "agent"));
    const auto listed = std::min(agents.size(), listed_agents);
    std::size_t width = 0;
    for (std::size_t index = 0; index < listed; ++index)
      width = std::max(width, text_of(agents[index], "name").size());
    for (std::size_t index = 0; index < listed; ++index) {
      const auto& agent = agents[index];
      const std::size_t references = agent["references"];
      line("  {:<{}}  read {}, sent {}{}", text_of(agent, "name"), width, agent["read"].dump(),
           agent["sent"].dump(), references > 0 ? ", holds " + counted(references, "reference") : "");
    }
    if (agents.size() > listed) line("  and {} more, which --json lists", agents.size() - listed);
  }

  void write_received() {
    const auto& received = trace_["received"];
    const std::size_t count = trace_["received_count"];
    line("\nBy then {} had also been handed {}{}{}", text_of(*branches_.front().node, "sender"),
         trace_["received_complete"] == true ? "" : "at least ", counted(count, "message"),
         count == 0 ? "." : ", the likeliest cause first:");
    for (const auto& node : received) {
      line("\n{}{}{}", headline(node), node["read"] == true ? "" : "  [only as a reference]",
           node["in_reach"] == true ? "" : "  [beyond its memory]");
      write_details(details_of(node), "   ");
    }
    if (count > received.size()) line("\nand {} more. Raise --limit to see them.", count - received.size());
  }

  const json& trace_;
  bool down_;
  std::vector<Branch> branches_;
  std::string text_;
};

}  // namespace

std::string render_text(const json& trace) { return Page(trace).render(); }

}  // namespace sealbus::audit
