#include "core/quotas/denials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/watch/watch.hpp"
#include "state/exposure.hpp"
#include "state/tallies.hpp"

namespace sealbus::core {
namespace {

constexpr Duration quota_period = std::chrono::minutes(1);

bool is_denial(const state::Ruling& ruling) { return ruling.verdict == state::Verdict::denied; }

}  // namespace

fb::RefusedT refused(const std::string& agent, identity::KeyId key, const Denial& denial,
                     std::uint64_t unrecorded) {
  fb::RefusedT event;
  event.agent = agent;
  event.key = static_cast<std::uint64_t>(key);
  event.denial =
      std::make_unique<fb::DenialT>(fb::DenialT{{}, denial.code, denial.reason, denial.remedy, denial.rule});
  event.unrecorded = unrecorded;
  return event;
}

std::string Denials::kind_of(const Tally& tally, const wire::Header& header,
                             const state::Ruling& ruling) const {
  // Nothing that the sender can choose freely, or it could make every denial a new kind.
  const bool names_tool =
      header.type() == Type::system_command && context_.policy->tool(header.subject()) != nullptr;
  auto kind = fmt::format("{} {} {}", static_cast<int>(header.type()),
                          names_tool ? header.subject() : std::string_view(), ruling.why.code);
  auto with_tags = fmt::format("{} {}", kind, fmt::join(ruling.all_tags(), " "));
  const bool has_room = tally.kinds.size() < limits::denial_kinds || tally.kinds.contains(with_tags);
  return has_room ? std::move(with_tags) : std::move(kind);
}

void Denials::note_stored(const Link& link, const state::Tree& tree, std::size_t bytes) {
  if (std::ranges::none_of(tree.rulings(), is_denial) || link.agent == operator_name) return;
  auto& tally = tallies_[link.agent];
  std::size_t denied = 0;
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    if (!is_denial(tree.ruling(leaf))) continue;
    ++denied;
    tally.kinds[kind_of(tally, tree.header(leaf), tree.ruling(leaf))].example = tree.id() + leaf;
  }
  tally.stored.has_room(context_.now, link.account->limits.denials_per_minute, quota_period);
  tally.stored.fill(std::max(denied, bytes * denied / tree.size() / limits::denial_bytes));
}

bool Denials::is_past_quota(const Link& link) {
  const auto tally = tallies_.find(link.agent);
  return tally != tallies_.end() &&
         !tally->second.stored.has_room(context_.now, link.account->limits.denials_per_minute, quota_period);
}

bool Denials::count(const Link& link, const state::Submission& submission,
                    std::span<const state::Ruling> rulings) {
  auto& tally = tallies_.at(link.agent);
  std::vector<Kind*> kinds;
  kinds.reserve(rulings.size());
  for (std::size_t leaf = 0; leaf < rulings.size(); ++leaf) {
    const wire::Header header(submission.headers[leaf]);
    const auto kind = tally.kinds.find(kind_of(tally, header, rulings[leaf]));
    if (kind == tally.kinds.end() || !context_.state.log.tree(kind->second.example) ||
        state::adds_exposure(context_.state, link.agent, header, rulings[leaf])) {
      return false;
    }
    kinds.push_back(&kind->second);
  }
  const auto first = submission.seal.first_counter;
  state::add_counted(context_.state.storage, link.stream,
                     {first, first + rulings.size(), rulings.back().why.code});
  for (Kind* kind : kinds) {
    kind->key = link.key;
    ++kind->unreported;
  }
  // Whenever a count doubles, so that detection hears of a flood at once and the log grows by a few entries.
  for (Kind* kind : kinds) {
    if (kind->unreported > kind->reported) report(link.agent, *kind);
  }
  return true;
}

void Denials::report(const std::string& agent, Kind& kind) {
  const auto count = std::exchange(kind.unreported, 0);
  if (count == 0) return;
  kind.reported += count;
  const auto example = context_.state.log.message(kind.example);
  // The example's own reason may quote its payload, which can be erased.
  Denial denial = code::quota_reached(
      fmt::format("Denied like message {}, and counted instead of stored.", raw(kind.example)),
      fmt::format("See `sealbus trace {}`.", raw(kind.example)));
  if (example) {
    denial.code = example->ruling().why.code;
    denial.rule = example->ruling().why.rule;
  }
  context_.record(refused(agent, kind.key, denial, count - 1));
  if (example) watch_.observe_repeats(*example, std::min<std::uint64_t>(count, UINT32_MAX));
}

void Denials::report_all() {
  for (auto& [agent, tally] : tallies_) {
    for (auto& [name, kind] : tally.kinds) report(agent, kind);
  }
}

void Denials::tick() {
  if (std::chrono::abs(context_.now - last_report_) < quota_period) return;
  last_report_ = context_.now;
  report_all();
  for (auto next = tallies_.begin(); next != tallies_.end();) {
    auto& stored = next->second.stored;
    stored.has_room(context_.now, context_.limits_of(next->first).denials_per_minute, quota_period);
    next = stored.is_empty() ? tallies_.erase(next) : std::next(next);
  }
}

}  // namespace sealbus::core
