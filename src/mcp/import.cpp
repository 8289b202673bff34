#include "mcp/import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "mcp/import/rules.hpp"
#include "policy/load.hpp"
#include "policy/wording.hpp"

namespace sealbus::mcp {
namespace {

constexpr std::string_view preamble =
    R"(# A starting policy, drafted from an MCP server's list of tools. Read it before you use it.
#
# - The descriptions and the names are the server's words. Models will read them as yours, with no taint.
#   Delete whatever gives orders.
# - Every result gets the tag `external`. Give a tool `taints = []` if its results hold nothing from outside.
#   If it reads what another tool writes, also give both the same `store`.
# - Paths and URLs were guessed from the arguments' names. Give any other its `under` or `domains`.
)";

enum class Use : std::uint8_t { none, read, write };

Use use_of(const std::string& tool, const ImportOptions& options) {
  const auto names = [&](const std::string& given) {
    return given == tool || options.prefix + given == tool;
  };
  if (std::ranges::any_of(options.writes, names)) return Use::write;
  return std::ranges::any_of(options.reads, names) ? Use::read : Use::none;
}

void check_granted(const Catalogue& tools, const ImportOptions& options) {
  for (const auto* granted : {&options.reads, &options.writes}) {
    for (const auto& name : *granted) {
      if (tools.contains(name) || tools.contains(options.prefix + name)) continue;
      throw Error(code::invalid_input(fmt::format("The server has no tool {}.", printable(name)),
                                      policy::suggest(name, policy::keys_of(tools))));
    }
  }
}

std::string roles(const Catalogue& tools, const ImportOptions& options) {
  auto text =
      fmt::format("\n# Runs the server: sealbus mcp wrap\n[roles.{}]\nmemory = \"message\"\nexecutes = [\n",
                  toml_key(options.prefix + "server"));
  for (const auto& [name, tool] : tools) text += fmt::format("  \"{}\",\n", name);
  text +=
      fmt::format("]\n\n# The model: sealbus mcp serve. Remove a # to grant it another tool.\n[roles.{}]\n",
                  toml_key(options.prefix + "assistant"));
  for (const auto& [name, tool] : tools) {
    text +=
        fmt::format("{}tools.{} = {{}}\n", use_of(name, options) == Use::none ? "# " : "", toml_key(name));
  }
  return text;
}

std::string claims_of(const json& tool) {
  std::vector<std::string_view> claims;
  for (const auto& [hint, claim] : {std::pair{"readOnlyHint", "only reads"},
                                    {"destructiveHint", "can destroy data"},
                                    {"idempotentHint", "is safe to repeat"},
                                    {"openWorldHint", "reaches the outside world"}}) {
    if (member(member(tool, "annotations"), hint) == true) claims.emplace_back(claim);
  }
  return claims.empty() ? ""
                        : fmt::format("# The server says, unchecked, that it {}.\n", fmt::join(claims, ", "));
}

std::string acceptance(Use use, const RuleDraft& rules, const ImportOptions& options) {
  if (use == Use::read) return "accepts = [\"external\"]  # It runs whatever its caller has read.\n";
  if (use == Use::none || options.scratch.empty() || rules.paths.empty()) {
    return "accepts = []  # It is denied to a caller that has read anything external.\n";
  }
  std::vector<std::string> limits(rules.paths.size());
  std::ranges::transform(rules.paths, limits.begin(), [&](const std::string& key) {
    return fmt::format("{}.under = {}", key, toml_list(options.scratch));
  });
  return fmt::format(
      "# A caller that has read anything external keeps to the scratch folder.\n"
      "accepts_when = [{{ tags = [\"external\"], {} }}]\n",
      fmt::join(limits, ", "));
}

std::string section(const std::string& name, const json& tool, const ImportOptions& options) {
  const RuleDraft rules(member(tool, "inputSchema"), options.folders);
  // A hint is believed only where it makes the policy stricter.
  const bool is_egress = rules.has_url || member(member(tool, "annotations"), "openWorldHint") != false;
  return fmt::format("\n{}[tools.{}]\ndescription = {}\ntaints = [\"external\"]\n{}{}{}", claims_of(tool),
                     toml_key(name), toml_prose(text_in(tool, "description")),
                     acceptance(use_of(name, options), rules, options),
                     is_egress ? "egress = true  # Data may leave through it.\n" : "", rules.text);
}

}  // namespace

std::string draft_policy(const Catalogue& tools, const ImportOptions& options) {
  check_granted(tools, options);
  auto text = std::string(preamble) + roles(tools, options);
  for (const auto& [name, tool] : tools) text += section(name, tool, options);
  policy::load_policy(text, "the draft").or_throw();
  return text;
}

}  // namespace sealbus::mcp
