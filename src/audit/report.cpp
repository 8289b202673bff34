#include "audit/report.hpp"

#include <fmt/format.h>

#include "audit/alerts.hpp"
#include "audit/keys.hpp"
#include "audit/listings.hpp"
#include "audit/policy/replay.hpp"
#include "audit/policy/suggest.hpp"
#include "audit/recalls.hpp"
#include "audit/trace/trace.hpp"
#include "audit/trail/trail.hpp"
#include "audit/verify/bundle.hpp"

namespace sealbus::audit {
namespace {

using Report = std::string (*)(Archive&, const Request&);

constexpr std::pair<std::string_view, Report> reports[] = {
    {"audit.list", trail::list},
    {"audit.summary", trail::summarise},
    {"alerts.list", list_alerts},
    {"agent.list", list_agents},
    {"agent.show", show_agent},
    {"key.list", list_keys},
    {"key.certificates", list_certificates},
    {"token.list", list_tokens},
    {"operator.list", list_operators},
    {"dead_letters.list", list_dead_letters},
    {"store.show", show_stores},
    {"trace", trace},
    {"policy.replay", replay_policy},
    {"policy.suggest", suggest_policy},
    {"recall.list", list_recalls},
    {"recall.show", show_recall},
    {"recall.preview", preview_recall},
    {"evidence", list_evidence},
};

}  // namespace

void Archive::check_stop() const {
  if (stop.stop_requested()) {
    throw Error(code::closed("The broker is shutting down.", "Ask again once it is back."));
  }
}

std::string report(Archive& archive, std::string_view verb, std::string_view arguments) {
  for (const auto& [name, answer] : reports) {
    if (name == verb) return answer(archive, Request(arguments));
  }
  throw Error(code::invalid_input(fmt::format("The broker knows no verb {}.", printable(verb)),
                                  "See docs/protocol.md."));
}

}  // namespace sealbus::audit
