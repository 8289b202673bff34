#include "audit/report.hpp"

#include <fmt/format.h>

#include "audit/listings.hpp"

namespace sealbus::audit {
namespace {

using Report = std::string (*)(Archive&, const Request&);

constexpr std::pair<std::string_view, Report> reports[] = {
    {"agent.list", list_agents}, {"agent.show", show_agent},
    {"key.list", list_keys},     {"dead_letters.list", list_dead_letters},
    {"store.show", show_stores},
};

}  // namespace

std::string report(Archive& archive, std::string_view verb, std::string_view arguments) {
  for (const auto& [name, answer] : reports) {
    if (name == verb) return answer(archive, Request(arguments));
  }
  throw Error(code::invalid_input(fmt::format("The broker knows no verb {}.", printable(verb)),
                                  "See docs/protocol.md."));
}

}  // namespace sealbus::audit
