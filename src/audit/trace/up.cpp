#include <deque>
#include <set>

#include "audit/trace/inbox.hpp"
#include "audit/trace/walks.hpp"
#include "state/provenance.hpp"

namespace sealbus::audit {
namespace {

using state::Logged;

constexpr std::size_t matches_per_hop = 3;

class Ascent {
 public:
  Ascent(Records& records, Graph& graph, Id root, const Clues& clues)
      : records_(records), graph_(graph), root_(root), clues_(clues), pending_{root} {}

  void run(JsonWriter& out) {
    for (; !pending_.empty(); pending_.pop_front()) visit(records_.message(pending_.front()));
    if (clues_.empty()) return;
    std::ranges::stable_sort(leads_, std::greater(), [&](Id lead) { return score_of(lead); });
    out.list("leads", leads_);
    out.flag("search_complete", inbox_.is_complete());
  }

 private:
  void visit(const Logged& message) {
    const Id id = message.id();
    graph_.write(message, [&](JsonWriter& node) {
      if (id != root_) clues_.describe(node, message);
    });
    if (graph_.is_too_large()) return;

    auto earlier = declared(message);
    const auto best_declared = best_score(earlier);
    add_matches(message, best_declared, earlier);
    add_origins(message, earlier);
    if (id != root_ && score_of(id) > best_score(earlier)) leads_.push_back(id);

    std::set<Id> linked;
    for (const Id source : earlier) {
      if (!linked.insert(source).second) continue;
      if (!graph_.has(source)) {
        if (!graph_.admit(source)) continue;
        pending_.push_back(source);
      }
      graph_.link(records_.message(source), message, kind_between(source, message));
    }
  }

  static std::vector<Id> declared(const Logged& message) {
    std::vector<Id> ids;
    if (!message.ruling().has_true_parents()) return ids;
    for (const auto bindings : {message.header().parents(), message.header().attachments()}) {
      for (const auto& binding : bindings) ids.push_back(Id{binding.id()});
    }
    return ids;
  }

  // Exposure knows only the first message that brought a tag, which is seldom the one that gave the order.
  void add_matches(const Logged& message, std::size_t best_declared, std::vector<Id>& earlier) {
    const auto type = message.header().type();
    if (clues_.empty() || !state::recall_of(message.ruling()) || type == Type::notice) return;
    // A parent that says as much as the message does is explanation enough.
    if (best_declared > 0 && best_declared >= score_of(message.id())) return;
    auto matches = inbox_.before(message);
    matches.resize(std::min(matches.size(), matches_per_hop));
    for (const auto& match : matches) {
      if (match.score > best_declared && 2 * match.score > matches.front().score) earlier.push_back(match.id);
    }
  }

  void add_origins(const Logged& message, std::vector<Id>& earlier) {
    for (const auto& origin : message.ruling().origins) {
      if (origin.message == Id::none) continue;
      if (origin.cause == state::Cause::store || !is_own_echo(message, origin))
        earlier.push_back(origin.message);
    }
  }

  /// An agent that once sent a tag is exposed to it. That says nothing if the message has it anyway.
  bool is_own_echo(const Logged& message, const state::Origin& origin) {
    if (records_.message(origin.message).sender() != message.sender()) return false;
    return state::provenance(records_.state.log, message, origin.tag).size() > 1;
  }

  std::size_t score_of(Id id) {
    if (clues_.empty()) return 0;
    const auto [known, is_new] = scores_.try_emplace(id);
    if (is_new) known->second = clues_.find_in(records_.message(id)).score;
    return known->second;
  }

  std::size_t best_score(const std::vector<Id>& ids) {
    std::size_t best = 0;
    for (const Id id : ids) best = std::max(best, score_of(id));
    return best;
  }

  Records& records_;
  Graph& graph_;
  Id root_;
  const Clues& clues_;
  Inbox inbox_{records_, clues_, Inbox::Keep::matching};
  std::deque<Id> pending_;
  std::unordered_map<Id, std::size_t> scores_;
  /// Messages that hold more of the arguments than anything that they descend from.
  std::vector<Id> leads_;
};

}  // namespace

void walk_up(Records& records, Graph& graph, Id root, const Clues& clues, JsonWriter& out) {
  Ascent(records, graph, root, clues).run(out);
}

}  // namespace sealbus::audit
