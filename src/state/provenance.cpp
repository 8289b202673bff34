#include "state/provenance.hpp"

namespace sealbus::state {

std::string_view to_string(Provenance::Way way) {
  constexpr std::array<std::string_view, 9> names = {"declared", "source",     "role",     "tool", "added",
                                                     "parent",   "attachment", "exposure", "store"};
  return names.at(static_cast<std::size_t>(way));
}

std::vector<Provenance> introductions(const Logged& message, std::string_view tag) {
  using Way = Provenance::Way;
  const auto header = message.header();
  std::vector<Provenance> ways;
  if (tag == external_tag && !header.source().empty()) ways.push_back({Way::source});
  for (std::size_t index = 0; index < header.tag_count(); ++index) {
    if (header.tag(index) == tag) ways.push_back({Way::declared});
  }
  for (const auto& origin : message.ruling().origins) {
    if (origin.tag != tag) continue;
    if (origin.cause == Cause::role) ways.push_back({Way::role});
    if (origin.cause == Cause::tool) ways.push_back({Way::tool});
    if (origin.cause == Cause::added) ways.push_back({Way::added});
  }
  return ways;
}

std::vector<Provenance> provenance(Log& log, const Logged& message, std::string_view tag) {
  using Way = Provenance::Way;
  const auto& ruling = message.ruling();
  const auto header = message.header();
  if (!ruling.has_tag(tag)) return {};

  const auto introduced = introductions(message, tag);
  std::vector<Provenance> named;
  std::vector<Provenance> unnamed;
  for (const auto& origin : ruling.origins) {
    if (origin.tag != tag) continue;
    if (origin.cause == Cause::store) named.push_back({Way::store, origin.message});
    if (origin.cause == Cause::exposure) unnamed.push_back({Way::exposure, origin.message});
  }
  const auto add_named = [&](std::span<const fb::Binding> bindings, Way way) {
    for (const auto& binding : bindings) {
      const Id id{binding.id()};
      if (log.at(id).ruling().has_tag(tag)) named.push_back({way, id});
    }
  };
  if (ruling.has_true_parents()) {
    add_named(header.attachments(), Way::attachment);
    add_named(header.parents(), Way::parent);
  }

  // A message that names its own source is where a reader wants to land. Otherwise look further up first.
  auto ways = std::move(named);
  ways.insert(message.source().empty() ? ways.end() : ways.begin(), introduced.begin(), introduced.end());
  ways.insert(ways.end(), unnamed.begin(), unnamed.end());
  return ways;
}

Logged entry_point(Log& log, Logged message, std::string_view tag) {
  for (std::size_t hops = 0; hops < limits::provenance_hops; ++hops) {
    const auto ways = provenance(log, message, tag);
    auto earlier =
        ways.empty() || ways.front().from == Id::none ? std::nullopt : log.message(ways.front().from);
    if (!earlier) break;
    message = std::move(*earlier);
  }
  return message;
}

}  // namespace sealbus::state
