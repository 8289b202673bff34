#include <map>
#include <random>
#include <set>

#include "support.hpp"

// Random traffic against a model that is written from docs/taint.md and shares no code with the broker.
namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.keeper = {subscribe = [">"], publish = [">"], tools.touch = {}}
roles.fetcher = {subscribe = [">"], publish = [">"], tools.touch = {}, taints = ["a"]}
roles.planner = {subscribe = [">"], publish = [">"], tools.touch = {}, withhold = ["a", "b"]}
roles.host = {subscribe = [">"], publish = [">"], tools.touch = {}, memory = "session", requires_session = false}
roles.filter = {subscribe = [">"], publish = [">"], tools.touch = {}, memory = "message"}
roles.screener = {subscribe = [">"], publish = ["to.planner"], declassify = {tags = ["a"], fields.ok.type = "boolean"}}
roles.front = {publish = [">"], opens_sessions = true}
roles.worker = {memory = "message", executes = ["touch"]}
tools.touch = {taints = [], accepts = ["a", "b", "c"], store = "s", store_key = "key", args.key = {}}
)";

using TagSet = std::set<std::string>;

TagSet& operator+=(TagSet& tags, const TagSet& more) {
  tags.insert(more.begin(), more.end());
  return tags;
}

/// A message as one agent knows it: the tags that it has read, and those that it only holds.
struct Known {
  Ref ref;
  TagSet read;
  TagSet held;
};

struct Agent {
  std::string role;
  Client client;
  Subscription inbox = client.subscribe("to." + role);
  std::vector<Known> known;
  /// By session. Id::none has what counts in all.
  std::map<Id, TagSet> exposure;

  [[nodiscard]] TagSet exposure_in(Id session) const {
    TagSet tags;
    for (const auto& [where, some] : exposure) {
      const bool reaches = role != "host" || session == Id::none || where == session || where == Id::none;
      if (reaches && role != "filter") tags += some;
    }
    return tags;
  }

  void receive(const Message& message, const TagSet& tags) {
    const bool withheld = role == "planner" && (tags.contains("a") || tags.contains("b"));
    REQUIRE(message.taint == Names(tags.begin(), tags.end()));
    REQUIRE(message.withheld == withheld);
    known.push_back(withheld ? Known{message, {}, tags} : Known{message, tags, {}});
    exposure[message.session] += known.back().read;
  }
};

class Traffic {
 public:
  explicit Traffic(unsigned seed) : random_(seed) {
    for (const std::string role : {"keeper", "fetcher", "planner", "host", "filter", "screener"}) {
      start_task(agents_.emplace_back(Agent{role, bus_.connect(role)}));
    }
  }

  void step() {
    Agent& agent = pick(agents_);
    if (one_in(4)) return start_task(agent);
    if (!one_in(4)) return send(agent);
    // Without this, every agent would soon have every tag, and agreeing would be easy.
    order(bus_, "agent.clear", object({{"name", agent.role}}));
    agent.exposure.clear();
    agent.known.clear();
    start_task(agent);
  }

  void restart() { bus_.restart(); }

  std::set<TagSet> seen;
  int shed = 0;

 private:
  bool one_in(unsigned odds) { return random_() % odds == 0; }

  template <typename Element>
  Element& pick(std::vector<Element>& from) {
    return from[random_() % from.size()];
  }

  void start_task(Agent& agent) {
    if (sessions_.empty() || one_in(3)) sessions_.push_back(front_.open_session());
    front_.publish("to." + agent.role, "", {.session = pick(sessions_)});
    agent.receive(take(agent.inbox), {});
  }

  void send(Agent& sender) {
    SendOptions options{.session = one_in(5) ? Id::none : pick(sender.known).ref.session};
    const Id session = *options.session;
    TagSet declared;
    if (one_in(8)) declared = {options.tags.emplace_back(one_in(2) ? "b" : "c")};
    Known message{.read = sender.exposure_in(session)};
    message.read += declared;
    if (sender.role == "fetcher") message.read.insert("a");
    while (one_in(3) || (sender.role == "filter" && options.parents.empty())) {
      const Known& parent = pick(sender.known);
      options.parents.push_back(parent.ref);
      message.read += parent.read;
      message.held += parent.held;
    }
    sender.exposure[session] += sender.role == "host" && session == Id::none ? declared : message.read;

    if (sender.role == "screener") shed += static_cast<int>(message.read.erase("a"));
    TagSet tags = message.read;
    tags += message.held;
    seen.insert(tags);
    if (sender.role != "screener" && one_in(4)) {
      const auto key = std::to_string(random_() % 20);
      return sender.receive(sender.client.call("touch", object({{"key", key}}), options),
                            store_[key] += tags);
    }
    Agent& receiver = sender.role == "screener" ? agents_[2] : pick(agents_);
    message.ref = sender.client.publish("to." + receiver.role, R"({"ok":true})", options);
    sender.known.push_back(message);
    const auto delivered = take(receiver.inbox);
    REQUIRE(delivered.id == message.ref.id);
    receiver.receive(delivered, tags);
  }

  std::mt19937 random_;
  Bus bus_{policy};
  Tool touch_{bus_, "touch"};
  Client front_ = bus_.connect("front");
  std::vector<Agent> agents_;
  std::vector<Id> sessions_;
  std::map<std::string, TagSet> store_;
};

TEST_CASE("taint is what the model says, so it shrinks only at a declassifier or an operator's word") {
  for (const unsigned seed : {1, 2, 3}) {
    Traffic traffic(seed);
    for (int step = 0; step < 600; ++step) {
      INFO("seed ", seed, ", step ", step);
      if (step == 300) traffic.restart();
      traffic.step();
    }
    CHECK(traffic.seen.size() >= 7);
    CHECK(traffic.shed > 0);
  }
}

}  // namespace
}  // namespace sealbus::test
