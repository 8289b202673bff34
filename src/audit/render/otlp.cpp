#include <fmt/format.h>

#include <map>
#include <set>

#include "audit/render.hpp"
#include "audit/render/words.hpp"
#include "audit/trail/period.hpp"
#include "base/clock.hpp"
#include "identity/keys.hpp"
#include "wire/digest.hpp"
#include "wire/trace_context.hpp"

namespace sealbus::audit {
namespace {

// OTLP/JSON writes enums as numbers.
constexpr int kind_internal = 1;
constexpr int kind_client = 3;
constexpr int kind_producer = 4;
constexpr int status_error = 2;

constexpr const char* attribute_fields[] = {"id",   "type",    "topic",    "tool",   "verb",  "verdict",
                                            "code", "rule",    "session",  "source", "taint", "carried",
                                            "shed", "outcome", "executor", "size"};

json any_value(const json& value) {
  if (value.is_number()) return {{"intValue", value.dump()}};
  if (!value.is_array()) return {{"stringValue", value}};
  auto values = json::array();
  for (const auto& item : value) values.push_back(any_value(item));
  return {{"arrayValue", {{"values", std::move(values)}}}};
}

json attribute(const std::string& key, const json& value) {
  return {{"key", key}, {"value", any_value(value)}};
}

/// The same in each export, and unlike those of other buses.
std::string derived_id(const json& node, std::size_t bytes) {
  const auto digest = wire::fingerprint(
      fmt::format("{} {} {}", text_of(node, "id"), text_of(node, "sender"), text_of(node, "time")));
  return identity::to_hex(std::span(digest).first(bytes));
}

/// Empty also for the ids of all zeros, which W3C and OTLP forbid.
std::string traceparent_of(const json& node) {
  auto text = text_of(node, "traceparent");
  const auto is_zero = [](std::string_view id) {
    return id.find_first_not_of('0') == std::string_view::npos;
  };
  return text.empty() || is_zero(wire::trace_id_of(text)) || is_zero(wire::span_id_of(text)) ? "" : text;
}

std::string nanoseconds_of(const json& node) {
  return fmt::format("{}000000", raw(parse_moment(text_of(node, "time"), {}).value_or(Time())));
}

json span_of(const json& node) {
  const auto subject = text_of(node, "topic") + text_of(node, "tool") + text_of(node, "verb");
  const auto type = text_of(node, "type");
  const bool is_for_broker = type == "control" || type == "refusal";
  json span{
      {"name", subject.empty() ? type : type + ' ' + subject},
      {"kind", type == "system_command" ? kind_client : (is_for_broker ? kind_internal : kind_producer)},
      {"startTimeUnixNano", nanoseconds_of(node)},
      {"endTimeUnixNano", nanoseconds_of(node)},
      {"attributes", json::array({attribute("messaging.system", "sealbus")})}};
  for (const char* field : attribute_fields) {
    if (node.contains(field))
      span["attributes"].push_back(attribute(fmt::format("sealbus.{}", field), node[field]));
  }
  const bool ended_badly = node.contains("answer") && node["outcome"] != "succeeded";
  if (node["verdict"] == "denied" || ended_badly)
    span["status"] = {{"code", status_error}, {"message", text_of(node, ended_badly ? "outcome" : "code")}};
  return span;
}

class Spans {
 public:
  explicit Spans(const json& nodes) : default_trace_(derived_id(nodes.front(), 16)) {
    for (const auto& node : nodes) {
      if (const auto traced = traceparent_of(node); !traced.empty()) {
        default_trace_ = wire::trace_id_of(traced);
        break;
      }
    }
    // Oldest first: of messages that carry one span id, it belongs to the first.
    std::map<Id, const json*> by_id;
    for (const auto& node : nodes) by_id[parse_id(text_of(node, "id")).value_or(Id::none)] = &node;
    for (const auto& [id, node] : by_id) add(*node);
  }

  /// A span has one parent, in its own trace. Every other edge becomes a link.
  void connect(const json& edge) {
    const auto& from = spans_.at(edge["from"]);
    auto& to = spans_.at(edge["to"]);
    if (!to.contains("parentSpanId") && from["traceId"] == to["traceId"]) {
      to["parentSpanId"] = from["spanId"];
      to["attributes"].push_back(attribute("sealbus.link", edge["kind"]));
    } else {
      to["links"].push_back({{"traceId", from["traceId"]},
                             {"spanId", from["spanId"]},
                             {"attributes", json::array({attribute("sealbus.link", edge["kind"])})}});
    }
  }

  json take(const json& node) { return std::move(spans_.at(node["id"])); }

 private:
  void add(const json& node) {
    auto& span = spans_[node["id"]] = span_of(node);
    const auto traced = traceparent_of(node);
    span["traceId"] = traced.empty() ? std::string_view(default_trace_) : wire::trace_id_of(traced);
    span["spanId"] = derived_id(node, 8);
    if (!traced.empty()) {
      const bool is_own = wire::is_hop(traced) && hops_.emplace(wire::span_id_of(traced)).second;
      span[is_own ? "spanId" : "parentSpanId"] = wire::span_id_of(traced);
    }
    // A command lasts until its answer, unless the clock stepped back meanwhile.
    if (const auto ended = parse_moment(text_of(node, "ended"), {}); ended && node["ended"] > node["time"])
      span["endTimeUnixNano"] = fmt::format("{}000000", raw(*ended));
  }

  std::string default_trace_;
  std::map<std::string, json> spans_;
  std::set<std::string> hops_;
};

}  // namespace

std::string render_otlp(const json& trace) {
  Spans spans(trace.at("nodes"));
  for (const bool declared : {true, false}) {
    for (const auto& edge : trace.at("edges")) {
      if (is_declared(edge) == declared) spans.connect(edge);
    }
  }
  std::map<std::string, json> by_agent;
  for (const auto& node : trace.at("nodes")) by_agent[node["sender"]].push_back(spans.take(node));

  auto resources = json::array();
  for (auto& [agent, list] : by_agent) {
    const json scope{{"scope", {{"name", "sealbus"}}}, {"spans", std::move(list)}};
    resources.push_back({{"resource", {{"attributes", json::array({attribute("service.name", agent)})}}},
                         {"scopeSpans", json::array({scope})}});
  }
  return json{{"resourceSpans", std::move(resources)}}.dump();
}

}  // namespace sealbus::audit
