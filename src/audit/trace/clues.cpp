#include "audit/trace/clues.hpp"

#include <cstring>
#include <set>

#include "arguments/json.hpp"
#include "audit/preview.hpp"

namespace sealbus::audit {
namespace {

constexpr std::size_t most_clues = 8;
/// Shorter values occur in any text.
constexpr std::size_t shortest_clue = 4;
constexpr std::size_t longest_clue = 128;
constexpr std::size_t excerpt_margin = 40;

void collect(const arguments::Value& value, std::set<std::string_view>& values) {
  const bool is_keyword = value.kind == arguments::Kind::null || value.kind == arguments::Kind::boolean;
  if (!is_keyword && value.text.size() >= shortest_clue) values.insert(preview(value.text, longest_clue));
  for (const auto& child : value.children) collect(child, values);
}

/// Unlike string_view::find, memmem stays linear whatever an agent wrote.
std::size_t position_of(std::string_view needle, std::string_view text) {
  const auto* found =
      static_cast<const char*>(memmem(text.data(), text.size(), needle.data(), needle.size()));
  return found != nullptr ? found - text.data() : std::string_view::npos;
}

}  // namespace

Clues::Clues(Records& records, const state::Logged& command) : log_(records.state.log) {
  if (command.header().type() != Type::system_command) return;
  const auto bodies = log_.bodies(*command.tree);
  const auto document = arguments::Document::read(bodies.payload(command.leaf));
  if (!document) return;
  std::set<std::string_view> distinct;
  collect(document->root, distinct);
  std::vector values(distinct.begin(), distinct.end());
  std::ranges::stable_sort(values, std::greater(), [](std::string_view value) { return value.size(); });
  values.resize(std::min(values.size(), most_clues));
  for (const auto value : values) {
    const auto quoted = nlohmann::json(value).dump(-1, ' ', /*ensure_ascii=*/true);
    clues_.push_back({std::string(value), quoted.substr(1, quoted.size() - 2)});
  }
}

Match Clues::find_in(std::string_view text) const {
  Match match;
  for (std::size_t index = 0; index < clues_.size(); ++index) {
    const auto& [value, escaped] = clues_[index];
    auto offset = position_of(value, text);
    if (offset == std::string_view::npos && escaped != value) offset = position_of(escaped, text);
    if (offset == std::string_view::npos) continue;
    if (match.score == 0) match.offset = offset;
    match.score += value.size();
    match.values |= 1U << index;
  }
  return match;
}

Match Clues::find_in(const state::Logged& message) const {
  return empty() ? Match() : find_in(log_.bodies(*message.tree).payload(message.leaf));
}

void Clues::describe(JsonWriter& out, const state::Logged& message) const {
  const auto match = find_in(message);
  if (match.score == 0) return;
  std::vector<std::string_view> values;
  for (std::size_t index = 0; index < clues_.size(); ++index) {
    if ((match.values & (1U << index)) != 0) values.emplace_back(clues_[index].value);
  }
  out.list("matches", values);

  const auto bodies = log_.bodies(*message.tree);
  const auto text = bodies.payload(message.leaf);
  const auto first = character_start(text, match.offset - std::min(match.offset, excerpt_margin));
  const auto end = character_start(text, match.offset + values.front().size() + excerpt_margin);
  const auto excerpt = text.substr(first, std::min(end - first, longest_clue + 3 * excerpt_margin));
  out.text("excerpt", (first > 0 ? "…" : "") + std::string(excerpt) + (end < text.size() ? "…" : ""));
}

}  // namespace sealbus::audit
