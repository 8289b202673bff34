#include "policy/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arguments/references.hpp"
#include "base/paths.hpp"
#include "policy/acceptance.hpp"
#include "policy/wording.hpp"

namespace sealbus::policy {
namespace {

using arguments::Document;
using arguments::excerpt;

Decision denied(Denial why) { return {Outcome::denied, std::move(why)}; }

Result<Document> read_arguments(const Call& call) {
  auto document = Document::read(call.arguments);
  if (!document || document->references.empty()) return document;
  const auto attached = [&](Id id) { return std::ranges::find(call.attachments, id, &Attachment::id); };
  const auto text_of = [&](Id id) -> std::optional<std::string_view> {
    if (attached(id) == call.attachments.end()) return std::nullopt;
    return attached(id)->text;
  };
  if (auto denial = bind_references(*document, text_of)) return *denial;
  for (Value* value : document->references) value->withheld = !attached(value->reference)->carried.empty();
  return document;
}

/// Spellings of one key must meet. Where text cannot tell what a key names, it names the whole store. So
/// does withheld text, or its holder could spell it out by asking which keys became tainted.
std::string store_key_of(const Value* value) {
  if (value == nullptr || value->withheld) return {};
  if (value->text.size() > limits::path_bytes || climbs(value->text)) return {};
  return value->kind == Kind::string || value->kind == Kind::integer ? normalise_path(value->text) : "";
}

/// One command on its way through the tool's rules, the role's grant, the scopes and the tags.
class Trial {
 public:
  Trial(const Tool& tool, const Grant& grant, const Call& call, const Document& document)
      : tool_(tool), grant_(grant), call_(call), document_(document) {}

  Decision run() {
    apply(tool_.rules);
    apply(grant_);
    if (objection_ && !call_.role.observe && !passes_withheld_text()) return denied(std::move(*objection_));
    std::vector<const Grant*> narrower = {&grant_};
    for (const Scope* scope : call_.scopes) {
      if (auto denial = apply(*scope, narrower)) return denied(std::move(*denial));
    }
    apply(accept_tags(tool_, narrower, call_, document_, inspector_));
    if (objection_ && !call_.role.observe) return denied(std::move(*objection_));
    return conclude();
  }

  /// Why a person must approve.
  std::vector<Denial> holds;
  std::vector<const Value*> held_values;
  std::vector<const Value*> urls;

 private:
  enum class Author : std::uint8_t { tool, other_policy, scope };

  struct Root {
    Confinement confinement;
    Author author;
  };

  /// Then scopes and tags speak first, so a rule says nothing about text that may not come its way at all.
  [[nodiscard]] bool passes_withheld_text() const {
    return std::ranges::any_of(document_.references, &Value::withheld);
  }

  void apply(const Grant& level) {
    auto inspection = inspector_.inspect(level.args, document_.root);
    if (inspection.breach && !objection_) objection_ = explain(*inspection.breach);
    if (level.always_asks)
      hold(fmt::format("This use of {} always needs approval.", tool_.name), level.key + ".approval");
    take(inspection, &level == &tool_.rules ? Author::tool : Author::other_policy);
  }

  // A scope is a promise between agents, not a rule on trial, so `observe` does not soften it.
  std::optional<Denial> apply(const Scope& scope, std::vector<const Grant*>& narrower) {
    if (!scope.tools) return std::nullopt;
    const Grant* level = find_in(*scope.tools, tool_.name);
    if (level == nullptr) {
      return code::out_of_scope(fmt::format("The session's scope leaves out {}.", tool_.name),
                                "Call it in a session whose scope lists it.", "scope.tools");
    }
    auto inspection = inspector_.inspect_untrusted(level->args, document_.root);
    if (inspection.breach) return explain_scope(*inspection.breach, tool_.name);
    if (level->always_asks) hold("The session's scope asks for approval.", level->key + ".approval");
    take(inspection, Author::scope);
    narrower.push_back(level);
    return std::nullopt;
  }

  void apply(Acceptance acceptance) {
    if (acceptance.denial && (!objection_ || passes_withheld_text()))
      objection_ = std::move(acceptance.denial);
    if (!acceptance.asking.empty()) {
      hold(fmt::format("A command tagged {} needs approval.", listing(acceptance.asking.names())),
           tool_.rules.key + ".approval_tags");
    }
    for (auto& [condition, inspection] : acceptance.conditions) {
      condition_ = condition;
      take(inspection, Author::other_policy);
    }
  }

  void take(Inspection& inspection, Author author) {
    for (auto& path : inspection.paths) roots_.push_back({std::move(path), author});
    urls.insert(urls.end(), inspection.urls.begin(), inspection.urls.end());
    for (const auto& question : inspection.questions) {
      held_values.push_back(question.value);
      // Inside a free-form value, a scope's names would be an agent's words in the broker's notice.
      if (author == Author::scope) {
        hold("The session's scope asks for approval of an argument.", "scope.tools." + tool_.name + ".args");
      } else {
        hold(fmt::format("The value of {} needs approval.", question.place), key_of(question));
      }
    }
  }

  void hold(std::string reason, std::string rule) {
    auto why = code::awaiting_approval(std::move(reason),
                                       "Wait for an approver, who finds it with `sealbus approvals list`.",
                                       std::move(rule));
    if (std::ranges::find(holds, why) == holds.end()) holds.push_back(std::move(why));
  }

  /// For each path, its roots from the tightest outwards, as far as the first that the policy gave. A store's
  /// key also gets the tool's own, or a tighter root that is a link would be a second name for what lies
  /// below.
  std::vector<PathGrant> grant_paths(const Value* store_key) {
    std::ranges::sort(roots_, [](const Root& left, const Root& right) {
      const auto &first = left.confinement, &second = right.confinement;
      return std::tie(first.place, first.value, second.root, left.author) <
             std::tie(second.place, second.value, first.root, right.author);
    });
    std::vector<PathGrant> grants;
    const Value* finished = nullptr;
    for (const auto& [path, author] : roots_) {
      const bool is_key = path.value == store_key;
      if (path.value == finished && !(is_key && author == Author::tool)) continue;
      if (author != Author::scope) finished = path.value;
      PathGrant grant{path.place, std::string(path.value->text), std::string(path.root), is_key};
      if (grants.empty() || grants.back() != grant) grants.push_back(std::move(grant));
    }
    return grants;
  }

  Decision conclude() {
    const Value* key = tool_.store_key.empty() ? nullptr : document_.root.member(tool_.store_key);
    Decision decision{.paths = grant_paths(key), .store_key = store_key_of(key)};
    const Value* source = tool_.source_arg.empty() ? nullptr : document_.root.member(tool_.source_arg);
    if (source != nullptr) decision.source = source->text;
    if (auto denial = check_sizes(decision)) return denied(std::move(*denial));

    if (!holds.empty()) {
      decision.outcome = Outcome::held;
      decision.why = holds.front();
      decision.why.reason = fmt::to_string(fmt::join(names_of(holds, &Denial::reason), " "));
      if (objection_) {
        decision.why.reason += fmt::format(" If the role did not observe, {} would deny it as {}.",
                                           objection_->rule, objection_->code);
      }
    } else if (objection_) {
      decision.outcome = Outcome::observed;
      decision.why = std::move(*objection_);
    } else if (condition_ != nullptr) {
      decision.why = {.reason = "The tool accepts its tags with these arguments.", .rule = condition_->key};
    } else {
      decision.why = {.reason = "The role is granted the tool, and every rule agrees.", .rule = grant_.key};
    }
    return decision;
  }

  /// Both travel beside the command, in room that is bounded.
  [[nodiscard]] std::optional<Denial> check_sizes(const Decision& decision) const {
    std::size_t bytes = 0;
    for (const auto& grant : decision.paths) {
      bytes += sizeof grant + grant.argument.size() + grant.path.size() + grant.root.size();
    }
    if (bytes > limits::path_grant_bytes) {
      return code::invalid_arguments("The command names too many paths.", "Split it into several commands.",
                                     tool_.rules.args.key);
    }
    if (decision.source.size() <= limits::source_bytes) return std::nullopt;
    return code::invalid_arguments(
        fmt::format("Argument {} is too long to record as a source.", tool_.source_arg),
        fmt::format("Keep it within {} bytes.", limits::source_bytes), tool_.rules.key + ".source_arg");
  }

  const Tool& tool_;
  const Grant& grant_;
  const Call& call_;
  const Document& document_;
  Inspector inspector_;
  /// The first denial of a kind that `observe` lets through.
  std::optional<Denial> objection_;
  const Condition* condition_ = nullptr;
  std::vector<Root> roots_;
};

/// Finds the tool and the grant, reads the arguments, and hands all three to `judge`.
template <typename Judge>
Decision with_command(const Policy& policy, const Call& call, Judge judge) {
  const Tool* tool = policy.tool(call.tool);
  const Grant* grant = find_in(call.role.tools, call.tool);
  if (tool == nullptr || grant == nullptr)
    return denied(check_grant(policy, call.role, call.tool).value_or(Denial{}));
  auto document = read_arguments(call);
  if (document) return judge(*tool, *grant, *document);
  auto decision = denied(document.denial());
  decision.why.rule = tool->rules.args.key;
  return decision;
}

void replace_text(Value& value, const std::vector<const Value*>& sorted_targets, std::string_view text) {
  if (std::ranges::binary_search(sorted_targets, &value)) value.text = text;
  for (auto& child : value.children) replace_text(child, sorted_targets, text);
}

}  // namespace

std::optional<Denial> check_grant(const Policy& policy, const Role& role, std::string_view tool) {
  const bool exists = policy.tool(tool) != nullptr;
  if (exists && role.tools.contains(tool)) return std::nullopt;
  const auto key = fmt::format("roles.{}.tools", role.name);
  if (exists) {
    return code::tool_not_granted(fmt::format("Role {} may not call {}.", role.name, tool),
                                  fmt::format("An operator can add `tools.{} = {{}}` to the role.", tool),
                                  key);
  }
  return code::tool_not_granted(fmt::format("The policy has no tool {}.", excerpt(tool)),
                                role.tools.empty() ? "An operator can define it and grant it to the role."
                                                   : suggest(tool, keys_of(role.tools)),
                                key);
}

Decision decide(const Policy& policy, const Call& call) {
  return with_command(policy, call, [&](const Tool& tool, const Grant& grant, const Document& document) {
    return Trial(tool, grant, call, document).run();
  });
}

std::optional<Denial> check_redirect(const Policy& policy, const Call& call, std::string_view url) {
  auto decision = with_command(policy, call, [&](const Tool& tool, const Grant& grant, Document& document) {
    Trial original(tool, grant, call, document);
    if (auto first = original.run(); first.outcome == Outcome::denied) return first;
    auto targets = original.urls;
    const Value* source = tool.source_arg.empty() ? nullptr : document.root.member(tool.source_arg);
    if (source != nullptr && (targets.empty() || std::ranges::count(targets, source) > 0)) targets = {source};
    if (targets.empty() || !is_utf8(url)) {
      return denied(code::url_not_allowed(targets.empty() ? "The command has no URL argument to redirect."
                                                          : "The redirect's URL is not UTF-8.",
                                          "Do not follow it.", tool.rules.args.key));
    }
    std::ranges::sort(targets);
    replace_text(document.root, targets, url);

    Trial redirected(tool, grant, call, document);
    auto second = redirected.run();
    const auto is_target = [&](const Value* value) { return std::ranges::binary_search(targets, value); };
    const auto is_new = [&](const Denial& why) { return std::ranges::count(original.holds, why) == 0; };
    if (second.outcome == Outcome::held && (std::ranges::any_of(redirected.held_values, is_target) ||
                                            std::ranges::any_of(redirected.holds, is_new))) {
      return denied(code::url_not_allowed("That URL needs an approval that the command does not have.",
                                          "Call the tool with the URL itself.", second.why.rule));
    }
    return second;
  });
  if (decision.outcome != Outcome::denied) return std::nullopt;
  return std::move(decision.why);
}

}  // namespace sealbus::policy
