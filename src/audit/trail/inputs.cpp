#include "audit/trail/inputs.hpp"

#include <algorithm>

#include "state/provenance.hpp"

namespace sealbus::audit::trail {
namespace {

constexpr std::size_t remembered_ways = 4096;

Input input_at(const state::Logged& message) {
  return {message.id(), message.sender(), std::string(message.source())};
}

Input& include(std::vector<Input>& inputs, const Input& input) {
  const auto known = std::ranges::find(inputs, input.id, &Input::id);
  return known != inputs.end() ? *known : inputs.emplace_back(input);
}

}  // namespace

std::vector<Input> Inputs::of(const state::Logged& message) {
  std::vector<Input> inputs;
  for (const auto& tag : message.ruling().all_tags()) {
    const auto ways = state::provenance(log_, message, tag);
    if (ways.empty() || ways.front().from == Id::none) continue;
    include(inputs, entry_point(ways.front().from, tag)).tags.push_back(tag);
  }
  if (!message.ruling().has_true_parents()) return inputs;
  for (const auto bindings : {message.header().parents(), message.header().attachments()}) {
    for (const auto& binding : bindings) {
      const auto named = log_.message(Id{binding.id()});
      if (named && !named->source().empty()) include(inputs, input_at(*named));
    }
  }
  return inputs;
}

const Input& Inputs::entry_point(Id from, const std::string& tag) {
  if (known_.size() >= remembered_ways) known_.clear();
  const auto [way, is_new] = known_.try_emplace({from, tag}, Input{from});
  if (const auto first = is_new ? log_.message(from) : std::nullopt)
    way->second = input_at(state::entry_point(log_, *first, tag));
  return way->second;
}

}  // namespace sealbus::audit::trail
