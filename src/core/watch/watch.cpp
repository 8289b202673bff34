#include "core/watch/watch.hpp"

#include <algorithm>
#include <map>

#include "core/watch/alerts.hpp"
#include "core/watch/stems.hpp"
#include "core/watch/violations.hpp"
#include "detect/detector.hpp"
#include "detect/grades.hpp"
#include "policy/resource.hpp"

namespace sealbus::core {
namespace {

using state::Verdict;

/// A tree's topics are estimated from this many of its messages.
constexpr wire::Leaf topic_samples = 4;

bool is_objection(const state::Ruling& ruling) {
  return ruling.verdict == Verdict::denied || ruling.verdict == Verdict::observed;
}

const policy::Tool* tool_of(const policy::Policy& policy, const wire::Header& header) {
  return header.type() == Type::system_command ? policy.tool(header.subject()) : nullptr;
}

}  // namespace

Watch::Watch(Context& context)
    : context_(context),
      detector_(std::make_unique<detect::Detector>()),
      secret_(identity::to_hex(
          wire::fingerprint(identity::to_hex(context.broker.key.sign("sealbus profile digests"))))) {
  const auto prefix = state::key_of(state::View::profiles);
  context_.state.storage.scan(state::Family::views, prefix, state::end_of(prefix),
                              [&](std::string_view key, std::string_view profile) {
                                detector_->restore(state::name_at(key, 1), std::string(profile));
                                return true;
                              });
}

Watch::~Watch() = default;

detect::Act Watch::act_of(std::string_view agent, const policy::Role& role, Id message) const {
  return {context_.policy->detection, context_.now, agent, role.name, message};
}

std::uint64_t Watch::digest_of(std::string_view text) const {
  if (text.empty()) return 0;
  std::uint64_t digest = 0;
  std::memcpy(&digest, wire::fingerprint(secret_ + std::string(text)).data(), sizeof digest);
  return digest;
}

void Watch::observe(const state::TreePtr& tree, bool has_calls) {
  if (!context_.policy->detection.enabled) return;
  const auto* role = context_.role_of(tree->seal().sender);
  if (role == nullptr) return;

  const bool has_objections = std::ranges::any_of(tree->rulings(), is_objection);
  if (tree->header(0).type() != Type::control) {
    const wire::Leaf calls = has_calls || has_objections ? count_calls(tree, *role) : 0;
    if (calls < tree->size()) count_messages(*tree, *role, tree->size() - calls);
  }
  if (has_objections) report_objections(tree, *role);
  raise_findings();
}

void Watch::observe_repeats(const state::Logged& example, std::uint32_t count) {
  const auto* role = context_.role_of(example.sender());
  if (role == nullptr || !context_.policy->detection.enabled) return;
  report_objection(example, count, *role);
  raise_findings();
}

wire::Leaf Watch::count_calls(const state::TreePtr& tree, const policy::Role& role) {
  wire::Leaf calls = 0;
  for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
    const auto header = tree->header(leaf);
    const auto& ruling = tree->ruling(leaf);
    const bool is_denied = ruling.verdict == Verdict::denied;
    if (header.type() == Type::tool_result && !is_denied) time_result({tree, leaf});
    if (header.type() != Type::system_command) continue;
    ++calls;
    // A retry that collects an answer asks for nothing new.
    if (ruling.verdict == Verdict::joined) continue;
    const auto bodies = context_.state.log.bodies(*tree);
    const auto resource = policy::resource_of(*context_.policy, header.subject(), bodies.payload(leaf));
    detector_->note_call(act_of(tree->seal().sender, role, tree->id() + leaf),
                         {tool_of(*context_.policy, header), digest_of(resource), ruling.session, is_denied});
  }
  return calls;
}

void Watch::count_messages(const state::Tree& tree, const policy::Role& role, wire::Leaf messages) {
  const std::size_t samples = std::min(messages, topic_samples);
  std::size_t counted = 0;
  const auto leaf_of = [&](std::size_t sample) {
    return static_cast<wire::Leaf>(sample * tree.size() / samples);
  };
  const auto topic_of = [&](std::size_t sample) {
    const auto header = tree.header(leaf_of(sample));
    return header.has_topic() ? header.subject() : std::string_view();
  };
  for (std::size_t sample = 0; sample < samples; ++sample) {
    if (sample + 1 < samples && topic_of(sample + 1) == topic_of(sample)) continue;
    const std::size_t so_far = (sample + 1) * messages / samples;
    detector_->note_messages(act_of(tree.seal().sender, role, tree.id() + leaf_of(sample)),
                             digest_of(topic_of(sample)), so_far - std::exchange(counted, so_far));
  }
}

void Watch::time_result(const state::Logged& result) {
  const Id command = result.header().answered();
  const auto& call = *context_.state.views.calls.find(command);
  const auto* role = context_.role_of(call.caller);
  const auto* tool = context_.policy->tool(call.tool);
  // The wait for a person is not the tool's.
  if (role == nullptr || tool == nullptr || call.approval) return;
  detector_->note_result(act_of(call.caller, *role, command), *tool,
                         context_.now - context_.state.log.tree(command)->time());
}

void Watch::report_objections(const state::TreePtr& tree, const policy::Role& role) {
  struct Alike {
    wire::Leaf first;
    std::uint32_t count = 0;
  };
  // Reasons can quote what the sender chose, so rulings alone would let each message be a case of its own.
  std::map<std::tuple<Type, std::string_view, std::string_view, std::vector<std::string>>, Alike> cases;
  for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
    const auto& ruling = tree->ruling(leaf);
    if (!is_objection(ruling)) continue;
    const auto header = tree->header(leaf);
    const auto* tool = tool_of(*context_.policy, header);
    const auto name = tool != nullptr ? header.subject() : std::string_view();
    ++cases.try_emplace({header.type(), name, ruling.why.code, ruling.all_tags().names()}, Alike{leaf})
          .first->second.count;
  }
  for (const auto& [what, alike] : cases) report_objection({tree, alike.first}, alike.count, role);
}

void Watch::report_objection(const state::Logged& first, std::uint32_t count, const policy::Role& role) {
  const auto& ruling = first.ruling();
  const auto act = act_of(first.sender(), role, first.id());
  const auto* tool = tool_of(*context_.policy, first.header());
  const bool ran = ruling.verdict == Verdict::observed;
  const auto grade = detect::grade(act.rules, {first.header().type(), tool, ruling.why.code,
                                               ruling.all_tags(), detector_->knows_secret(act), ran});
  if (!grade) return;

  auto violation = act.alert(*grade);
  violation.tool = tool != nullptr ? tool->name : "";
  violation.code = ruling.why.code;
  violation.count = count;
  find_stem(context_, first, violation);
  // A breach's input is part of its identity, and must not be an agent's to vary.
  if (ran) violation.input = 0;
  if (!ran && violation.stem == fb::Stem::external && find_open_alert(context_, violation) == Id::none) {
    violation.input = raw(find_external_input(context_, first));
  }
  if (ran) {
    // A role that only observes is promised that its work goes on, so its trust stays.
    raise_alert(context_, std::move(violation));
    return;
  }
  report_violation(context_, violation);
  detector_->note_denial(act);
}

void Watch::raise_findings() {
  for (auto& finding : detector_->take_findings()) raise_alert(context_, std::move(finding));
}

bool Watch::pump() {
  for (const auto& [reader, message] : context_.handovers) {
    const auto* role = context_.role_of(reader);
    if (role != nullptr) detector_->note_handover(act_of(reader, *role, message.id()), message.sender());
  }
  context_.handovers.clear();
  raise_findings();
  const bool has_more =
      detector_->save_due(context_.now, [this](auto name, const auto& profile) { save(name, profile); });
  return has_more || !context_.unrouted.empty();
}

void Watch::save_all() {
  detector_->save_all([this](auto name, const auto& profile) { save(name, profile); });
}

void Watch::save(std::string_view name, const std::string& profile) {
  context_.state.storage.put(state::Family::views, state::key_of(state::View::profiles, name), profile);
}

}  // namespace sealbus::core
