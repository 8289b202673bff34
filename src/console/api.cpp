#include "console/api.hpp"

#include <algorithm>

#include "admin/recall.hpp"
#include "admin/trail_reader.hpp"
#include "base/codes.hpp"
#include "base/limits.hpp"
#include "console/failure.hpp"

namespace sealbus::console {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

/// These go to the broker as they are. Nothing here enrols an agent, issues a key or changes the policy.
constexpr std::string_view broker_verbs[] = {
    "agent.list", "agent.show",  "agent.quarantine", "agent.release", "key.list",    "alerts.list",
    "trace",      "recall.list", "recall.preview",   "recall.show",   "recall.lift", "alerts.acknowledge"};

constexpr Duration report_patience = 10min;
constexpr Duration recovery_patience = 15s;
constexpr std::size_t csv_bytes = 32 * limits::mib;

}  // namespace

Api::Api(const Credentials& credentials, Formats formats)
    : formats_(std::move(formats)),
      admin_(credentials.bus, admin::Operator::Needs::running_broker, credentials.operator_key),
      presence_(credentials.operator_key, admin_.address()) {
  if (!credentials.approver_key.empty())
    inbox_.emplace(admin::connect(credentials.bus, credentials.approver_key), formats_.hold);
  trails_.try_emplace("calls", admin_, json::object());
  trails_.try_emplace("denials", admin_, json{{"verdicts", json::array({"denied"})}});
  trails_.try_emplace("everything", admin_, json{{"all", true}});
}

json Api::call(std::string_view verb, const json& arguments, const std::stop_token& stop) {
  if (verb == "live") return live(arguments);
  // The SDK would keep an order until the broker is back, long after the person has given it up.
  presence_.require();
  if (std::ranges::count(broker_verbs, verb) > 0) return admin_.ask(verb, arguments, report_patience, stop);
  if (verb == "recall") return admin::recall(admin_, arguments);
  if (verb == "recover") return admin::recover(admin_, arguments, recovery_patience);
  if (verb == "csv") return csv(arguments, stop);
  if (verb == "holds") return inbox().list();
  if (verb == "approve" || verb == "reject") {
    const auto id = parse_id(arguments.at("id").get<std::string>());
    if (!id) throw Error(code::invalid_input("That is not a command's id.", "Give it in decimal digits."));
    inbox().decide(*id, arguments.at("digest").get<std::string>(), verb == "approve");
    return json::object();
  }
  throw Error(code::not_found("The console has no such verb.", "Use the command line for it."));
}

json Api::live(const json& arguments) {
  json news{{"name", presence_.name()}, {"trails", json::object()}};
  try {
    presence_.require();
  } catch (const Error& error) {
    news["trouble"] = describe(error);
  }
  if (inbox_) news.update({{"approver", inbox_->name()}, {"notices", inbox_->notices()}});
  const auto& seen = arguments.at("seen");
  for (auto& [name, trail] : trails_) {
    if (arguments.value("retry", false)) trail.retry();
    if (seen.contains(name)) news["trails"][name] = trail.read(seen.at(name));
  }
  return news;
}

json Api::csv(const json& filters, const std::stop_token& stop) {
  admin::TrailReader reader(admin_, filters, false);
  auto text = formats_.csv_heading;
  while (const auto rows = reader.next(stop)) {
    for (const auto& row : *rows) {
      if (text.size() > csv_bytes) return {{"text", std::move(text)}, {"cut_at", row.at("time")}};
      text += formats_.csv_row(row);
    }
  }
  return {{"text", std::move(text)}};
}

Inbox& Api::inbox() {
  if (inbox_) return *inbox_;
  throw Error(code::not_approver("This console has no approver's key, and the operator's cannot approve.",
                                 "Start it with `sealbus console --approver NAME`."));
}

}  // namespace sealbus::console
