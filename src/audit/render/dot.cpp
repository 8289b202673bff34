#include <fmt/format.h>

#include "audit/preview.hpp"
#include "audit/render.hpp"
#include "audit/render/words.hpp"

namespace sealbus::audit {
namespace {

constexpr std::size_t line_bytes = 72;
/// Graphviz refuses a string of more than 16 KiB.
constexpr std::size_t most_lines = 24;

/// One left-aligned line of a label. Graphviz gives backslashes and HTML entities a meaning there.
std::string label_line(std::string_view text) {
  const auto shown = preview(text, line_bytes);
  std::string line;
  for (const char c : shown) {
    if (c == '"' || c == '\\') line += '\\';
    line += c;
    if (c == '&') line += "amp;";
  }
  return line + (shown.size() < text.size() ? "…\\l" : "\\l");
}

std::string_view fill_of(const json& node) {
  const auto verdict = text_of(node, "verdict");
  if (verdict == "denied") return "mistyrose";
  if (verdict == "held" || verdict == "observed") return "lavender";
  return node.contains("matches") ? "lightyellow" : "white";
}

std::string draw_node(const json& node, bool is_root) {
  auto label = label_line(headline(node));
  if (const auto verdict = verdict_of(node); !verdict.empty()) label += label_line(verdict);
  auto details = details_of(node);
  details.resize(std::min(details.size(), most_lines));
  for (const auto& detail : details) label += label_line(fmt::format("{}: {}", detail.label, detail.text));
  return fmt::format("  \"{}\" [label=\"{}\", fillcolor={}{}];\n", text_of(node, "id"), label, fill_of(node),
                     is_root ? ", penwidth=2" : "");
}

std::string draw_edge(const json& edge) {
  const auto kind = text_of(edge, "kind");
  auto label = label_line(edge.contains("reference") ? kind + " (reference)" : kind);
  if (const auto tags = list_of(edge, "tags"); !tags.empty()) label += label_line(tags);
  return fmt::format("  \"{}\" -> \"{}\" [label=\"{}\", style={}];\n", text_of(edge, "from"),
                     text_of(edge, "to"), label, is_declared(edge) ? "solid" : "dashed");
}

}  // namespace

std::string render_dot(const json& trace) {
  std::string dot =
      "digraph trace {\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=monospace, fontsize=10];\n"
      "  edge [fontname=monospace, fontsize=9];\n";
  if (trace.value("truncated", false)) dot += "  label=\"Truncated: there is more than this.\";\n";
  for (const auto& node : trace.at("nodes")) dot += draw_node(node, node["id"] == trace["root"]);
  for (const auto& edge : trace.at("edges")) dot += draw_edge(edge);
  return dot + "}\n";
}

}  // namespace sealbus::audit
