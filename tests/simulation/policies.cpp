#include "simulation/policies.hpp"

#include <sstream>

namespace sealbus::simulation {
namespace {

// A line that begins with '-' is usually there, and one with '+' is usually not.
constexpr const char* pattern = R"([broker]
max_deliveries = 3

[roles.frontend]
types = ["user_request"]
publish = ["tasks.>"]
opens_sessions = true

[roles.scout]
-publish = ["docs.>"]
subscribe = ["tasks.>"]
+taints = ["web"]
+quarantine_on_incident = true
tools.browse = {}
tools.write_file = {}

[roles.assistant]
memory = "session"
opens_sessions = true
publish = ["docs.notes"]
subscribe = ["tasks.>"]
tools = {browse = {}, read_file = {}, write_file = {}, pay = {}}

[roles.analyst]
publish = ["reports.*"]
-subscribe = ["docs.>", "verdicts.>"]
tools.read_file = {}
-tools.write_file = {}
-tools.mail = {}
tools.pay.args.amount.max = 300

[roles.planner]
-withhold = ["web", "external"]
publish = ["docs.plans"]
subscribe = ["docs.>", "verdicts.>"]
tools = {browse = {}, mail = {}, pay = {}, write_file = {}}

[roles.judge]
subscribe = ["docs.>"]
publish = ["verdicts.relevance"]
declassify = {tags = ["web", "external"], fields.relevant.type = "boolean"}

[roles.reviewer]
-approves = ["pay", "mail"]

[roles.archivist]
subscribe = ["docs.>"]

[roles.worker]
memory = "message"
-executes = ["browse", "read_file", "write_file", "mail", "pay"]

[tools.browse]
taints = ["web"]
accepts = ["web", "external"]
egress = true
-idempotent = true
source_arg = "url"
args.url.domains = ["news.example"]

[tools.read_file]
taints = ["internal"]
accepts = ["internal", "web", "external"]
-idempotent = true
store = "files"
store_key = "path"
args.path.under = ["/files"]

[tools.write_file]
taints = []
accepts = ["internal"]
-accepts_when = [{tags = ["web", "external"], args.path.under = ["/files/scratch"]}]
store = "files"
store_key = "path"
args.path.under = ["/files"]

[tools.mail]
taints = []
+approval_tags = ["internal"]
approval_ttl = "8s"
args.to.one_of = ["team"]
args.body.type = "string"
-args.body.accepts = ["web", "external"]

[tools.pay]
-accepts = ["external", "internal"]
-approval_tags = ["web"]
+sticky = true
approval_ttl = "8s"
args.amount.max = 500
-args.amount.approval_above = 100
)";

template <typename Deviates>
std::string write_policy(Deviates deviates) {
  std::istringstream lines(pattern);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    const bool is_optional = line.starts_with('-') || line.starts_with('+');
    if (!is_optional || line.starts_with('-') != deviates()) text.append(line, is_optional ? 1 : 0) += '\n';
  }
  return text;
}

}  // namespace

std::string usual_policy() {
  return write_policy([] { return false; });
}

std::string draw_policy(Dice& dice) {
  auto text = write_policy([&] { return dice.one_in(7); });
  if (dice.one_in(2)) return text;
  text += "[retention]\npayloads = \"6s\"\nlineage = \"15s\"\n";
  return dice.one_in(2) ? text + "backlog = \"drop\"\n" : text;
}

std::string draw_broken_policy(Dice& dice) {
  auto text = usual_policy();
  text.replace(text.find("reports.*"), 9, ">");
  return text +
         dice.any({"[roles.mistaken]\npublsh = []\n", "[roles.mistaken]\ntools.none = {}\n", "[roles."});
}

}  // namespace sealbus::simulation
