#include "core/recall/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arguments/references.hpp"
#include "lineage/source.hpp"
#include "state/recalls.hpp"

namespace sealbus::core {
namespace {

using lineage::Source;

/// Comparing URLs is slow, and the whole bus waits for it. One that is cut short could hide its source.
constexpr std::size_t most_urls = 2048;
constexpr std::size_t most_url_bytes = 256 * limits::kib;

bool any_under(const fb::RecallOpenedT& recall, std::span<const Source> sources) {
  return std::ranges::any_of(sources, [&](const Source& source) { return source.is_under(recall); });
}

Denial source_recalled(std::uint64_t recall) {
  return code::source_recalled(
      fmt::format("An operator has blocked that source, in recall {}.", recall),
      fmt::format("Use another source. An operator can run `sealbus recall lift {}`.", recall),
      state::recall_tag(Id{recall}));
}

std::optional<Denial> check_blocklist(const fb::BlocklistT& blocklist, std::span<const Source> sources) {
  for (const auto& recall : blocklist.recalls) {
    if (any_under(*recall, sources)) return source_recalled(recall->recall);
  }
  return std::nullopt;
}

void collect_urls(const arguments::Value& value, std::vector<std::string_view>& urls) {
  if (urls.size() > most_urls) return;
  if (value.kind == arguments::Kind::string && lineage::has_scheme(value.text)) urls.emplace_back(value.text);
  for (const auto& child : value.children) collect_urls(child, urls);
}

Result<std::vector<Source>> read_urls(const std::vector<std::string_view>& urls) {
  std::size_t bytes = 0;
  for (const auto url : urls) bytes += url.size();
  if (urls.size() <= most_urls && bytes <= most_url_bytes)
    return std::vector<Source>(urls.begin(), urls.end());
  return code::too_large(
      fmt::format("While a source is recalled, a command's arguments may hold {} URLs, of {} KiB in all.",
                  most_urls, most_url_bytes / limits::kib),
      "Spread them over several commands. A long text must not begin with a URL.");
}

/// Every string that is a URL, whether or not a rule says so, and the tool's `source_arg` whatever it is.
Result<std::vector<Source>> urls_in(state::State& state, const policy::Policy& policy,
                                    const wire::Header& command, std::string_view json) {
  std::vector<std::string_view> urls;
  auto document = arguments::Document::read(json);
  if (!document) return std::vector<Source>();
  std::vector<state::Bodies> kept_alive;
  // The gate denies a command whose references do not bind.
  std::ignore = bind_references(*document, [&](Id id) -> std::optional<std::string_view> {
    if (std::ranges::count(command.attachments(), raw(id), &fb::Binding::id) == 0) return std::nullopt;
    return kept_alive.emplace_back(state.log.bodies(*state.log.tree(id))).payload(state::leaf_of(id));
  });
  collect_urls(document->root, urls);
  const auto* tool = policy.tool(command.subject());
  if (tool != nullptr && !tool->source_arg.empty()) {
    if (const auto* source = document->root.member(tool->source_arg)) urls.emplace_back(source->text);
  }
  return read_urls(urls);
}

}  // namespace

std::optional<Denial> check_source(Court& court, const state::Envelope& envelope, state::Ruling& ruling) {
  const auto& header = envelope.header;
  const bool is_result = header.type() == Type::tool_result;
  const auto* blocklist = court.state.views.blocklist.find();
  if (blocklist == nullptr) return std::nullopt;

  auto sources = is_result ? lineage::redirects_of(court.state, header.answered()) : std::vector<Source>();
  if (!header.source().empty()) sources.emplace_back(header.source());
  if (!ruling.source.empty()) sources.emplace_back(ruling.source);
  for (const auto& recall : blocklist->recalls) {
    if (!any_under(*recall, sources)) continue;
    auto tag = state::recall_tag(Id{recall->recall});
    ruling.taint.add(tag);
    ruling.origins.push_back({std::move(tag), state::Cause::added, Id{recall->recall}});
  }
  return is_result ? std::nullopt : check_blocklist(*blocklist, sources);
}

std::optional<Denial> check_recalls(Court& court, const wire::Header& command, std::string_view arguments,
                                    const state::Ruling& ruling) {
  if (const Id recall = state::recall_behind(ruling); recall != Id::none) {
    return code::recalled(
        fmt::format("The command descends from input that an operator has recalled, in recall {}.",
                    raw(recall)),
        "Drop this task. An operator runs `sealbus recall recover` to have the agent reset.",
        state::recall_tag(recall));
  }
  const auto* blocklist = court.state.views.blocklist.find();
  if (blocklist == nullptr) return std::nullopt;
  const auto urls = urls_in(court.state, *court.policy, command, arguments);
  return urls ? check_blocklist(*blocklist, *urls) : urls.denial();
}

std::optional<Denial> check_recalls(Court& court, const state::Logged& command) {
  return check_recalls(court, command.header(), court.state.log.bodies(*command.tree).payload(command.leaf),
                       command.ruling());
}

std::optional<Denial> check_recalled_url(Court& court, std::string_view url) {
  const auto* blocklist = court.state.views.blocklist.find();
  return blocklist != nullptr ? check_blocklist(*blocklist, std::array{Source(url)}) : std::nullopt;
}

bool names_source(state::State& state, const policy::Policy& policy, const state::Logged& command,
                  const fb::RecallOpenedT& recall) {
  if (recall.source.empty()) return false;
  const auto urls =
      urls_in(state, policy, command.header(), state.log.bodies(*command.tree).payload(command.leaf));
  return !urls || any_under(recall, *urls);
}

}  // namespace sealbus::core
