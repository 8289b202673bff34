#include "audit/render/words.hpp"

#include <fmt/format.h>

#include "audit/preview.hpp"
#include "base/text.hpp"

namespace sealbus::audit {
namespace {

constexpr std::size_t listed_names = 8;
constexpr std::size_t shown_bytes = 72;

std::string_view cause_of(const json& way) {
  if (way == "source") return "its source";
  if (way == "role") return "the sender's role";
  if (way == "added") return "added after its ruling";
  return way == "tool" ? "the tool" : "declared";
}

std::string taint_of(const json& node) {
  if (!node.contains("taint")) return {};
  const auto introduced = node.value("introduces", json::object());
  const auto carried = node.value("carried", json::array());
  std::vector<std::string> tags;
  for (const auto& tag : node["taint"]) {
    auto& shown = tags.emplace_back(printable(tag.get<std::string>()));
    if (introduced.contains(tag)) {
      shown += fmt::format(" (enters here: {})", cause_of(introduced[tag.get<std::string>()]));
    } else if (std::find(carried.begin(), carried.end(), tag) != carried.end()) {
      shown += " (carried unread)";
    }
  }
  return fmt::to_string(fmt::join(tags, ", "));
}

std::string session_of(const json& session) {
  return fmt::format("{}, {} {}, {}, used by {}", text_of(session, "state"),
                     session["state"] == "open" ? "until" : "was to last until", text_of(session, "expires"),
                     counted(session["commands"], "command"), list_of(session, "agents"));
}

void add_fate(const json& node, std::vector<Detail>& details) {
  if (node.contains("approval")) {
    const auto& approval = node["approval"];
    details.push_back({approval["approved"] == true ? "approved" : "rejected",
                       fmt::format("by {} at {}", text_of(approval, "approver"), text_of(approval, "time"))});
  }
  for (const auto& redirect : node.value("redirects", json::array())) {
    details.push_back(
        {"redirect", fmt::format("{}: {}", redirect["verdict"] == "allowed" ? "allowed" : "DENIED",
                                 text_of(redirect, "url"))});
  }
  auto outcome = text_of(node, "outcome");
  if (node.contains("executor")) outcome += " on " + text_of(node, "executor");
  if (node.contains("answer")) outcome += ", answered by " + text_of(node, "answer");
  details.push_back({"outcome", std::move(outcome)});
}

}  // namespace

std::string text_of(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? printable(found->get_ref<const std::string&>()) : "";
}

std::string list_of(const json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return {};
  std::string text;
  for (std::size_t index = 0; index < std::min(found->size(), listed_names); ++index) {
    text += (index > 0 ? ", " : "") + printable((*found)[index].get_ref<const std::string&>());
  }
  if (found->size() > listed_names) text += fmt::format(" and {} more", found->size() - listed_names);
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_declared(const json& edge) { return edge["kind"] == "parent" || edge["kind"] == "attachment"; }

std::string headline(const json& node) {
  if (text_of(node, "type") == "trimmed") return text_of(node, "id") + "  has been trimmed from the log";
  const auto action = [&]() -> std::string {
    const auto type = text_of(node, "type");
    if (type == "system_command") return "calls " + text_of(node, "tool");
    if (type == "tool_result") return "returns the result of " + text_of(node, "tool");
    if (type == "refusal") return "sends a request that is not a valid message";
    if (node.contains("opens_session")) return "opens this session";
    if (type == "control") return "asks the broker: " + text_of(node, "verb");
    if (node.contains("topic")) return "publishes on " + text_of(node, "topic");
    return type == "notice" ? "notifies the caller" : "replies";
  };
  return fmt::format("{}  {} {}", text_of(node, "id"), text_of(node, "sender"), action());
}

std::string verdict_of(const json& node) {
  const auto verdict = text_of(node, "verdict");
  if (verdict == "denied") return "DENIED: " + text_of(node, "code");
  if (verdict == "observed") return "OBSERVED: " + text_of(node, "code");
  if (verdict == "held") return "HELD for approval";
  return verdict == "joined" ? "repeats " + text_of(node, "repeats") : "";
}

std::string payload_of(const json& node) {
  const std::size_t size = node.value("size", 0U);
  if (node.contains("excerpt")) return '"' + text_of(node, "excerpt") + '"';
  if (node.contains("payload_base64")) return counted(size, "byte") + ", not text";
  if (node.contains("erased")) return counted(size, "byte") + ", erased";
  if (size == 0) return {};
  if (!node.contains("payload")) return counted(size, "byte") + ", left out";
  const std::string_view payload = node["payload"].get_ref<const std::string&>();
  const bool is_command = node["type"] == "system_command";
  const auto shown = is_command ? payload : preview(payload, shown_bytes);
  const bool is_cut = shown.size() < size;
  return fmt::format("{0}{1}{2}{0}{3}", is_command ? "" : "\"", printable(shown), is_cut ? "…" : "",
                     is_cut ? fmt::format(" ({} bytes)", size) : "");
}

std::vector<Detail> details_of(const json& node) {
  const bool is_session = node.contains("opens_session");
  std::vector<Detail> details = {
      {"source", text_of(node, "source")},
      {node["type"] == "system_command" ? "args" : "text", is_session ? "" : payload_of(node)},
      {"contains", list_of(node, "matches")},
      {"taint", taint_of(node)},
      {"sheds", list_of(node, "shed")},
      {"why", text_of(node, "reason")},
      {"rule", text_of(node, "rule")},
      {"state", is_session ? session_of(node["opens_session"]) : ""}};
  add_fate(node, details);
  details.push_back({"read by", list_of(node, "read_by")});
  if (node.contains("withheld_from")) {
    details.push_back({"unread", "only a reference went to " + list_of(node, "withheld_from")});
  }
  std::erase_if(details, [](const Detail& detail) { return detail.text.empty(); });
  return details;
}

}  // namespace sealbus::audit
