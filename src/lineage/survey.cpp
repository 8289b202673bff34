#include "lineage/survey.hpp"

#include <algorithm>

#include "lineage/source.hpp"
#include "state/keyring.hpp"

namespace sealbus::lineage {

// No index leads from a source to its messages, so that survey follows the log from its first entry.
Survey::Survey(state::State& state, const policy::Policy& policy, fb::RecallOpenedT terms, Findings& findings)
    : terms_(std::move(terms)),
      findings_(findings),
      records_(state, Id{terms_.message}),
      descent_(records_, policy, findings, Descent::StoreReaders::anyone,
               terms_.source.empty() ? state.log.next() : state.log.horizon.first_entry()),
      searched_(Id::none),
      search_end_(terms_.what == fb::Recalled::key ? state.log.next() : Id::none) {
  const Id message{terms_.message};
  if (terms_.what == fb::Recalled::message && !state.log.horizon.is_trimmed(message))
    add_root(records_.message(message));
}

bool Survey::advance(std::size_t effort) {
  for (const auto end = steps_ + descent_.cost() + effort; steps_ + descent_.cost() < end; ++steps_) {
    if (!step()) return true;
  }
  return false;
}

bool Survey::step() {
  if (descent_.explore()) return true;
  if (searched_ < search_end_) {
    search_key();
    return true;
  }
  if (descent_.sweep()) return true;
  if (descent_.frontier() >= records_.state.log.next()) return false;
  follow();
  return true;
}

void Survey::search_key() {
  auto& state = records_.state;
  Id tree = search_end_;
  state.indexes.sent_since(state.views.keys.find(terms_.key)->certificate->name, searched_,
                           [&](const state::Sent& sent) {
                             tree = std::min(tree, sent.tree);
                             return false;
                           });
  if (tree < search_end_) add_roots_in(state.log.tree(tree));
  searched_ = state::entry_after(tree);
}

void Survey::follow() {
  const Id id = descent_.frontier();
  const auto stored = records_.state.log.entry(id).value();
  const auto& entry = stored.root<fb::Entry>();
  // Past the log's cache, which a long survey would otherwise take from live traffic.
  const auto tree =
      entry.event_type() == fb::Event::Published ? std::make_shared<const state::Tree>(id, stored) : nullptr;
  if (tree && terms_.what != fb::Recalled::message) add_roots_in(tree);
  descent_.follow(entry, tree);
}

void Survey::add_roots_in(const state::TreePtr& tree) {
  for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
    if (const state::Logged message{tree, leaf}; is_root(message)) add_root(message);
  }
  steps_ += tree->size();
}

bool Survey::is_root(const state::Logged& message) const {
  if (terms_.what == fb::Recalled::key) {
    return state::stems_from(records_.state, message.tree->seal().key, identity::KeyId{terms_.key}) &&
           message.tree->time() >= time_at(terms_.since);
  }
  return std::ranges::any_of(sources_of(records_.state, message),
                             [&](const Source& source) { return source.is_under(terms_); });
}

void Survey::add_root(const state::Logged& message) {
  if (message.header().type() == Type::control) return add_approved(message);
  if (!descent_.add_root(message.id())) return;
  findings_.on_root(message);
  descent_.blame_sender(message);
}

// A thief's approval is none. The caller has read nothing by it, until it gets the result.
void Survey::add_approved(const state::Logged& order) {
  if (order.header().subject() != "approve" || order.ruling().verdict != state::Verdict::allowed) return;
  const Id command{order.header().parents().front().id()};
  if (!records_.state.log.horizon.is_trimmed(command) && descent_.add_root(command))
    findings_.on_root(records_.message(command));
}

}  // namespace sealbus::lineage
