#include "week.hpp"

#include "detect/detector.hpp"
#include "detect/grades.hpp"
#include "policy/load.hpp"

namespace sealbus::test {
namespace {

using namespace std::chrono_literals;

/// FNV-1a with a final mix, in place of the broker's keyed digest.
std::uint64_t digest_of(std::string_view text) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char byte : text) digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return text.empty() ? 0 : digest ^ (digest >> 32);
}

class Lookout {
 public:
  void begin(const Fleet& fleet) {
    members_ = fleet.members;
    board.expect(fleet.plants);
  }

  void see(const Deed& deed) {
    if (deed.time >= crash_) crash();
    const auto act = act_of(deed.agent, deed.time);
    if (deed.kind == Deed::Kind::call) {
      see_call(act, deed);
    } else if (deed.kind == Deed::Kind::result) {
      detector_->note_result(act, *policy_->tool(deed.subject), deed.took);
    } else {
      detector_->note_messages(act, digest_of(deed.subject), deed.count);
      detector_->note_handover(act_of(deed.reader, deed.time), act.agent);
    }
    for (auto& finding : detector_->take_findings()) board.add(deed.time, std::move(finding));
    // Saving all week would only cost time, since only what is on disk at the crash is read.
    if (crash_ - deed.time < 1h) {
      while (detector_->save_due(deed.time, save_)) {
      }
    }
  }

  Scoreboard board;

 private:
  detect::Act act_of(std::size_t agent, Time time) {
    return {policy_->detection, time, members_[agent].name, members_[agent].role, Id{++messages_}};
  }

  void see_call(const detect::Act& act, const Deed& deed) {
    const auto* tool = policy_->tool(deed.subject);
    const auto resource = deed.subject == "mail" ? 0 : digest_of(deed.resource);
    detector_->note_call(act, {tool, resource, Id{deed.task}, !deed.denial.empty()});
    if (deed.denial.empty()) return;

    Tags tags;
    if (deed.read_web) tags = {"web", "external"};
    if (deed.read_secret) tags.add("internal");
    const auto grade = detect::grade(act.rules, {.tool = tool, .code = deed.denial, .tags = tags});
    auto violation = act.alert(grade.value());
    violation.tool = tool != nullptr ? tool->name : "";
    violation.stem =
        detect::external_mark(act.rules, tags).empty() ? fb::Stem::user_request : fb::Stem::external;
    board.add(deed.time, std::move(violation));
    detector_->note_denial(act);
  }

  void crash() {
    crash_ = Time::max();
    detector_ = std::make_unique<detect::Detector>();
    for (const auto& [name, profile] : disk_) detector_->restore(name, profile);
  }

  std::shared_ptr<const policy::Policy> policy_ = policy::load_policy(fleet_policy, "fleet").or_throw();
  std::unique_ptr<detect::Detector> detector_ = std::make_unique<detect::Detector>();
  std::vector<Member> members_;
  std::map<std::string, std::string> disk_;
  detect::Writer save_ = [this](std::string_view name, const std::string& profile) {
    disk_[std::string(name)] = profile;
  };
  Time crash_ = fleet_crash;
  std::uint64_t messages_ = 0;
};

}  // namespace

Scoreboard watch_fleet(const FleetPlan& plan) {
  Lookout lookout;
  run_fleet(
      plan, [&](const Fleet& fleet) { lookout.begin(fleet); }, [&](const Deed& deed) { lookout.see(deed); });
  return std::move(lookout.board);
}

}  // namespace sealbus::test
