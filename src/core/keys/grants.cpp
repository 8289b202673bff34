#include "core/keys/grants.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "state/keyring.hpp"

namespace sealbus::core {

identity::Grants grants_for(std::string_view verb) {
  namespace grant = identity::grant;
  // docs/operators.md repeats this.
  static constexpr std::pair<std::string_view, identity::Grants> table[] = {
      {"status", grant::any},
      {"agent.list", grant::any},
      {"agent.show", grant::any},
      {"alerts.list", grant::any},
      {"key.list", grant::any},
      {"key.status", grant::any},
      {"operator.list", grant::any},
      {"retention", grant::any},

      {"trace", grant::trace},
      {"evidence", grant::trace},
      {"checkpoint", grant::trace},
      {"audit.list", grant::trace},
      {"audit.summary", grant::trace},
      {"dead_letters.list", grant::trace | grant::policy},
      {"store.show", grant::trace | grant::recall},

      {"recall", grant::recall},
      {"recall.preview", grant::recall},
      {"recall.lift", grant::recall},
      {"recall.recover", grant::recall},
      {"recall.list", grant::recall | grant::trace},
      {"recall.show", grant::recall | grant::trace},
      {"recall.exposed", grant::recall | grant::trace},
      {"agent.clear", grant::recall},
      {"store.clear", grant::recall},

      {"agent.quarantine", grant::quarantine},
      {"agent.release", grant::quarantine},
      {"agent.pardon", grant::quarantine},
      {"alerts.acknowledge", grant::quarantine},

      {"agent.add", grant::keys},
      {"agent.remove", grant::keys},
      {"key.rotate", grant::keys},
      {"key.revoke", grant::keys},
      {"fleet.rotate", grant::keys},
      {"token.add", grant::keys},
      {"token.list", grant::keys},
      {"token.revoke", grant::keys},

      {"policy.reload", grant::policy},
      {"policy.replay", grant::policy},
      {"policy.suggest", grant::policy},
      {"dead_letters.retry", grant::policy},
      {"groups.list", grant::policy},
      {"groups.remove", grant::policy},
      {"tool.list", grant::policy},
      {"tool.show", grant::policy},
      {"tool.pin", grant::policy},
      {"tool.unpin", grant::policy},
  };
  for (const auto& [name, grants] : table) {
    if (name == verb) return grants;
  }
  return 0;
}

bool has_grant(Context& context, const Link& link, identity::Grants any_of) {
  return link.agent == operator_name ||
         (context.state.views.keys.find(link.key)->certificate->grants & any_of) != 0;
}

std::optional<Denial> check_grant(Context& context, const Link& link, std::string_view verb) {
  const auto needed = grants_for(verb);
  if (has_grant(context, link, needed)) return std::nullopt;
  if (!is_operator(context.state, link.agent))
    return code::operator_only("Only an operator may ask that of the broker.", "Use an operator's key.");
  if (needed == 0) {
    return code::operator_only(fmt::format("Only the root operator may ask for {}.", printable(verb)),
                               "Use keys/operator.key.");
  }
  return code::operator_only(fmt::format("{} needs the grant {}, which {} lacks.", verb,
                                         fmt::join(identity::names_of(needed), " or "), link.agent),
                             "See `sealbus operator list` for who has it.");
}

bool is_operator(state::State& state, std::string_view name) {
  const auto* holder = state.views.agents.find(name);
  return holder != nullptr && state::kind_of(state, *holder) == fb::KeyKind::named_operator;
}

}  // namespace sealbus::core
