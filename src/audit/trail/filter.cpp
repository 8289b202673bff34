#include "audit/trail/filter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/keys/grants.hpp"
#include "lineage/source.hpp"
#include "policy/resource.hpp"

namespace sealbus::audit::trail {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view kind, std::string_view remedy) {
  throw Error(
      code::invalid_input(fmt::format("\"{}\" is not {}.", printable(text), kind), std::string(remedy)));
}

state::Verdict verdict_named(std::string_view name) {
  for (const auto verdict : fb::EnumValuesVerdict()) {
    if (name == fb::EnumNameVerdict(verdict)) return verdict;
  }
  refuse(name, "a verdict", "Give allowed, denied, held, observed or joined.");
}

/// As a recall would read it, so that both agree on what a source covers.
fb::RecallOpenedT source_pattern(std::string_view text) {
  auto what =
      text.find_first_of(":/") == std::string_view::npos ? fb::Recalled::domain : fb::Recalled::source;
  if (text.ends_with('*')) {
    what = fb::Recalled::prefix;
    text.remove_suffix(1);
  }
  return {.what = what, .pattern = lineage::Source::pattern(what, text).or_throw()};
}

}  // namespace

Filter::Filter(Archive& archive, const Request& request, Inputs& inputs)
    : archive_(archive), inputs_(inputs) {
  for (const auto& text : request.texts("sources")) sources_.push_back(source_pattern(text));
  for (const auto& agent : request.texts("agents")) {
    if (agent != broker_name && archive.state.views.agents.find(agent) == nullptr) {
      throw Error(code::unknown_agent(fmt::format("No agent has ever been named {}.", printable(agent)),
                                      "See `sealbus agent list`."));
    }
    agents_.insert(agent);
  }
  for (const auto& tool : request.texts("tools")) {
    if (!is_name(tool)) refuse(tool, "a tool's name", name_rule);
    tools_.insert(tool);
  }
  for (const auto& text : request.texts("keys")) {
    const auto key = identity::parse_key_id(text);
    if (!key) refuse(text, "a key's id", "See `sealbus key list`.");
    keys_.insert(*key);
  }
  for (const auto& name : request.texts("verdicts")) verdicts_.insert(verdict_named(name));
  if (request.has("session")) session_ = request.id("session");
}

bool Filter::admits(const Occurrence& occurrence) {
  if (!verdicts_.empty() && !verdicts_.contains(occurrence.verdict())) return false;
  if (!has_key(occurrence) || !has_agent(occurrence)) return false;
  if (tools_.empty() && session_ == Id::none && sources_.empty()) return true;
  if (occurrence.message == nullptr) return false;
  // A decision on a command belongs to that command's tool, session and sources.
  const auto message = command_of(archive_.state.log, *occurrence.message).value_or(*occurrence.message);
  return has_tool(message) && has_session(message) && has_source(message);
}

bool Filter::has_agent(const Occurrence& occurrence) {
  if (!excludes(occurrence.agent())) return true;
  if (occurrence.kind() != RowKind::act) return false;
  const auto& order = *occurrence.message;
  if (const auto command = command_of(archive_.state.log, order)) return !excludes(command->sender());
  const auto bodies =
      core::is_operator(archive_.state, order.sender()) ? bodies_of(archive_.state.log, order) : std::nullopt;
  if (!bodies) return false;
  const auto arguments = nlohmann::json::parse(bodies->payload(order.leaf), nullptr, false);
  return arguments.contains("name") && arguments["name"].is_string() &&
         !excludes(arguments["name"].get<std::string>());
}

bool Filter::has_key(const Occurrence& occurrence) const {
  if (keys_.empty()) return true;
  if (occurrence.message != nullptr) return keys_.contains(occurrence.message->tree->seal().key);
  return occurrence.refused != nullptr && keys_.contains(identity::KeyId{occurrence.refused->key()});
}

bool Filter::has_tool(const state::Logged& message) const {
  const auto header = message.header();
  const bool names_tool = header.type() == Type::system_command || header.type() == Type::tool_result;
  return tools_.empty() || (names_tool && tools_.contains(header.subject()));
}

bool Filter::has_session(const state::Logged& message) {
  if (session_ == Id::none || message.id() == session_) return true;
  // The header's, because a denied message may have named one that it was not in.
  for (Id id = message.header().session(); id >= session_;) {
    if (id == session_) return true;
    const auto* session = archive_.state.views.sessions.find(id);
    id = session != nullptr ? Id{session->parent} : Id::none;
  }
  return false;
}

bool Filter::has_source(const state::Logged& message) {
  if (sources_.empty()) return true;
  const auto is_wanted = [&](const lineage::Source& source) {
    return std::ranges::any_of(sources_, [&](const auto& wanted) { return source.is_under(wanted); });
  };
  const auto comes_from_one = [&](const state::Logged& earlier) {
    return std::ranges::any_of(lineage::sources_of(archive_.state, earlier), is_wanted);
  };
  const auto resource = resource_of(archive_, message);
  if (comes_from_one(message) || (!resource.empty() && is_wanted(lineage::Source(resource)))) return true;
  return std::ranges::any_of(inputs_.of(message), [&](const Input& input) {
    const auto earlier = archive_.state.log.message(input.id);
    return earlier && comes_from_one(*earlier);
  });
}

std::string resource_of(Archive& archive, const state::Logged& message) {
  const auto header = message.header();
  const auto bodies =
      header.type() == Type::system_command ? bodies_of(archive.state.log, message) : std::nullopt;
  return bodies ? policy::resource_of(archive.policy, header.subject(), bodies->payload(message.leaf)) : "";
}

}  // namespace sealbus::audit::trail
