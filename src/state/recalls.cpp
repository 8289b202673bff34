#include "state/recalls.hpp"

#include <algorithm>

#include "state/apply.hpp"

namespace sealbus::state {
namespace {
constexpr std::string_view tag_prefix = "recalled:";
}

std::string recall_tag(Id recall) { return std::string(tag_prefix) + to_string(recall); }

Id recall_behind(std::string_view tag) {
  return tag.starts_with(tag_prefix) ? parse_id(tag.substr(tag_prefix.size())).value_or(Id::none) : Id::none;
}

Id recall_behind(const Ruling& ruling) {
  for (const Tags* tags : {&ruling.taint, &ruling.carried}) {
    for (const auto& tag : *tags) {
      if (const Id recall = recall_behind(tag); recall != Id::none) return recall;
    }
  }
  return Id::none;
}

std::vector<Id> recalls_in(const Exposure& exposure) {
  std::vector<Id> recalls;
  for (const auto& mark : exposure) {
    if (const Id recall = recall_behind(mark->tag); recall != Id::none) recalls.push_back(recall);
  }
  return recalls;
}

void open_recall(State& state, Time time, const fb::RecallOpenedT& opened) {
  auto& recall = state.views.recalls.edit(opened.recall);
  recall.terms = std::make_unique<fb::RecallOpenedT>(opened);
  recall.opened = raw(time);
  if (opened.source.empty()) return;
  state.views.blocklist.edit().recalls.push_back(std::make_unique<fb::RecallOpenedT>(opened));
}

void lift_recall(State& state, Time time, Id recall) {
  auto& row = state.views.recalls.edit(recall);
  row.stage = fb::RecallStage::lifted;
  row.lifted = raw(time);
  auto& blocking = state.views.blocklist.edit().recalls;
  std::erase_if(blocking, [&](const auto& terms) { return terms->recall == raw(recall); });
  if (blocking.empty()) state.views.blocklist.erase();
  state.log.withdraw(recall_tag(recall));
  state.hide_withdrawn_tags();
}

}  // namespace sealbus::state
