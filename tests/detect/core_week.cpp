#include <deque>
#include <nlohmann/json.hpp>

#include "core/judge.hpp"
#include "core/watch/watch.hpp"
#include "identity/key_file.hpp"
#include "policy/load.hpp"
#include "store/database.hpp"
#include "support/bus.hpp"
#include "week.hpp"

namespace sealbus::test {
namespace {

/// The judge, the log and the watch, as one run of a broker has them.
struct Run {
  Run(state::Storage& storage, const identity::KeyFile& key) : state(storage), context(state, key) {
    context.policy = policy::load_policy(fleet_policy, "fleet").or_throw();
  }

  state::State state;
  core::Context context;
  core::Watch watch{context};
};

std::string arguments_of(const Deed& call) {
  if (call.subject == "search" || call.subject == "imagined") return R"({"query":"news"})";
  const char* name = call.subject == "browse" ? "url" : call.subject == "mail" ? "to" : "path";
  return nlohmann::json{{name, call.resource}}.dump();
}

/// Stands in for the clients and for delivery, and leaves every verdict and alert to the core.
class Stage {
 public:
  Stage() { run_.emplace(*storage_, key_); }

  void begin(const Fleet& fleet) {
    members_ = fleet.members;
    board.expect(fleet.plants);
    for (const auto& [name, role] : members_) context().record(fb::AgentEnrolledT{{}, name, role});
    for (const char* name : {"frontend", "worker"}) context().record(fb::AgentEnrolledT{{}, name, name});
  }

  void see(const Deed& deed) {
    // Between deeds a broker's timer goes on, so what was due is saved.
    context().now = deed.time;
    pump();
    if (deed.time >= crash_) crash();
    const Id first = context().state.log.next();
    if (deed.kind == Deed::Kind::call) call(deed);
    if (deed.kind == Deed::Kind::result) answer(deed);
    if (deed.kind == Deed::Kind::publish) publish(deed);
    pump();
    collect_alerts(first);
    if (++deeds_ % 256 == 0) commit();
  }

  Scoreboard board;

 private:
  core::Context& context() { return run_->context; }

  void pump() {
    do context().unrouted.clear();
    while (run_->watch.pump());
  }

  void commit() {
    context().state.views.flush();
    storage_->commit();
  }

  void crash() {
    const Time now = context().now;
    crash_ = Time::max();
    commit();
    run_.emplace(*storage_, key_);
    context().now = now;
  }

  state::Logged send(const std::string& sender, const wire::Draft& draft, std::string_view payload,
                     std::uint32_t count = 1) {
    wire::BatchBuilder batch(Id{1}, counter_);
    const auto header = wire::write_header(builder_, draft);
    for (std::uint32_t leaf = 0; leaf < count; ++leaf)
      batch.add(header, std::string(wire::salt_bytes, 's'), payload);
    const wire::Seal seal{.sender = sender, .stream = Id{1}, .first_counter = counter_, .count = count};
    counter_ += count;
    core::Judge judge(context(), sender);
    const auto tree =
        context().publish({seal, batch.headers(), batch.bodies(), batch.digests()},
                          [&](const auto& envelope, auto& ruling) { judge.rule(envelope, ruling); });
    run_->watch.observe(tree, draft.type == Type::system_command || draft.is_reply);
    return {tree, 0};
  }

  void hand(const std::string& agent, Id message) {
    context().record(fb::HandedT{.agent = agent, .read = {fb::Run(raw(message), raw(message) + 1)}});
  }

  void call(const Deed& deed) {
    const auto& agent = members_[deed.agent].name;
    auto& task = tasks_[deed.task];
    if (task.request.id == Id::none) {
      task.session = context().state.log.next();
      context().record(fb::SessionOpenedT{
          .session = raw(task.session), .opener = "frontend", .expires = raw(deed.time + 24h)});
      task.request =
          send("frontend", {.type = Type::user_request, .subject = "tasks.new", .session = task.session}, "")
              .ref();
      hand(agent, task.request.id);
    }
    Names tags;
    if (deed.read_web) tags = {"external", "web"};
    if (deed.read_secret) tags.emplace_back("internal");
    const auto command = send(agent,
                              {.type = Type::system_command,
                               .subject = deed.subject,
                               .parents = {&task.request, 1},
                               .tags = tags,
                               .session = task.session},
                              arguments_of(deed));
    if (command.ruling().why.code != deed.denial) FAIL("The gate said: ", command.ruling().why.reason);
    if (deed.denial.empty()) running_[{deed.task, deed.subject}].push_back(command.ref());
  }

  void answer(const Deed& deed) {
    auto& commands = running_.at({deed.task, deed.subject});
    const Ref command = commands.front();
    commands.pop_front();
    if (commands.empty()) running_.erase({deed.task, deed.subject});
    context().record(fb::DispatchedT{.command = raw(command.id), .executor = "worker"});
    hand("worker", command.id);
    const auto result = send("worker",
                             {.type = Type::tool_result,
                              .subject = deed.subject,
                              .parents = {&command, 1},
                              .session = command.session,
                              .is_reply = true},
                             "done");
    if (!result.ruling().why.code.empty()) FAIL("The judge said: ", result.ruling().why.reason);
  }

  void publish(const Deed& deed) {
    const auto message = send(members_[deed.agent].name, {.subject = deed.subject}, "",
                              std::min<std::uint32_t>(deed.count, limits::tree_leaves));
    context().handovers.emplace_back(members_[deed.reader].name, message);
  }

  void collect_alerts(Id first) {
    auto& log = context().state.log;
    for (Id id = first; id < log.next(); id = state::entry_after(id)) {
      const auto entry = log.entry(id).value();
      const auto* raised = entry.root<fb::Entry>().event_as_AlertRaised();
      if (raised == nullptr) continue;
      fb::AlertRaisedT alert;
      raised->UnPackTo(&alert);
      board.add(context().now, std::move(alert));
    }
  }

  struct Task {
    Id session = Id::none;
    Ref request;
  };

  identity::KeyFile key_{"broker", identity::SecretKey(identity::Bytes32{})};
  TempDir folder_;
  store::Database database_{folder_.path(), store::Database::Durability::scratch};
  std::unique_ptr<store::Transaction> storage_ = database_.writer();
  std::optional<Run> run_;
  wire::Builder builder_;
  std::vector<Member> members_;
  std::map<std::uint64_t, Task> tasks_;
  std::map<std::pair<std::uint64_t, std::string_view>, std::deque<Ref>> running_;
  Time crash_ = fleet_crash;
  std::uint64_t counter_ = 0;
  std::uint64_t deeds_ = 0;
};

}  // namespace

Scoreboard judge_fleet(const FleetPlan& plan) {
  Stage stage;
  run_fleet(
      plan, [&](const Fleet& fleet) { stage.begin(fleet); }, [&](const Deed& deed) { stage.see(deed); });
  return std::move(stage.board);
}

}  // namespace sealbus::test
