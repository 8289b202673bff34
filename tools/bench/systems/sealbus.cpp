#include "systems/sealbus.hpp"

#include <deque>

#include "admin/operator.hpp"
#include "base/limits.hpp"

namespace sealbus::bench {
namespace {

constexpr std::string_view roles_and_tools = R"(
[roles.publisher]
publish = ["bench.>", "aside.>"]

[roles.subscriber]
subscribe = ["bench.>"]

[roles.author]
publish = ["aside.>"]

[roles.bystander]
publish = ["aside.>"]
subscribe = ["quiet.>"]

[roles.caller]
tools.download.args.path.under = ["/data/reports"]

[roles.executor]
memory = "message"
executes = ["download"]

[tools.download]
taints = ["web"]
accepts = ["web"]
args.url.domains = ["example.com", "*.example.com"]
args.path.under = ["/data"]
args.notify.matches = '[a-z.]+@example\.com'
args.retries = { type = "integer", min = 0, max = 3 }
)";

constexpr std::size_t receipt_interval = 64;

/// Each message carries a tag and names an earlier one as its parent. Those come from a ring of the latest
/// receipts, larger than a tree, so that parents differ even while no receipt arrives.
class SealbusPublisher : public Publisher {
 public:
  SealbusPublisher(Client client, const Traffic& traffic)
      : client_(std::move(client)),
        topics_(traffic),
        pipelined_(traffic.pipelined),
        recent_(pipelined_ ? 2 * limits::tree_leaves : 1) {
    while (pending_.size() < recent_.size())
      pending_.push_back(client_.publish_async("aside.seed", "", options_));
    while (!pending_.empty()) take_receipt();
    options_.parents.resize(1);
  }

  void send(std::string_view payload) override {
    options_.parents.front() = recent_[sent_++ % recent_.size()];
    if (!pipelined_) {
      remember(client_.publish(topics_.next(), payload, options_));
      return;
    }
    pending_.push_back(client_.publish_async(topics_.next(), payload, options_));
    if (sent_ % receipt_interval != 0) return;
    while (!pending_.empty() && pending_.front().ready()) take_receipt();
  }

  void flush() override {
    while (!pending_.empty()) take_receipt();
  }

 private:
  void take_receipt() {
    remember(pending_.front().get(patience));
    pending_.pop_front();
  }
  void remember(const Ref& message) { recent_[stored_++ % recent_.size()] = message; }

  Client client_;
  TopicCycle topics_;
  bool pipelined_;
  SendOptions options_{.tags = {bench_tag}};
  std::vector<Ref> recent_;
  std::deque<PendingReceipt> pending_;
  std::size_t sent_ = 0;
  std::size_t stored_ = 0;
};

class SealbusSubscriber : public Subscriber {
 public:
  SealbusSubscriber(Client client, SubscribeOptions options)
      : client_(std::move(client)), subscription_(open(std::move(options))) {}

  void receive(const Reader& read) override {
    const auto message = subscription_.next(patience);
    if (!message) fail("Sealbus delivered nothing for {} ms.", patience.count());
    if (message->taint.empty() || message->parents.empty()) fail("A message lost its tag or its parent.");
    read(message->payload);
  }
  void settle() override { subscription_.close(); }

  bool has_leftovers() override {
    subscription_.close();
    return open({}).next(20ms).has_value();
  }

 private:
  Subscription open(SubscribeOptions options) {
    options.group = client_.name();
    return client_.subscribe(every_topic, options);
  }

  Client client_;
  Subscription subscription_;
};

}  // namespace

std::string agent_name(std::string_view role, std::size_t number) {
  return fmt::format("{}-{}", role, number);
}

Sealbus::Sealbus(const Settings& settings, const Traffic& traffic, const MorePolicy& more)
    : traffic_(traffic), program_(settings.program), site_(settings.data), bus_{site_.folder()} {
  admin::create_bus(bus_, fmt::format("[broker]\nlisten = \"{}\"\n{}{}", site_.endpoint(),
                                      more ? more(site_.endpoint()) : "", roles_and_tools));
  serve();
  enrol("publisher", traffic.publishers);
  enrol("subscriber", traffic.subscribers);
}

std::unique_ptr<Publisher> Sealbus::publisher(std::size_t number) const {
  return std::make_unique<SealbusPublisher>(connect("publisher", number), traffic_);
}

std::unique_ptr<Subscriber> Sealbus::subscriber(std::size_t number) const {
  return std::make_unique<SealbusSubscriber>(connect("subscriber", number), SubscribeOptions{});
}

std::unique_ptr<Subscriber> Sealbus::late_subscriber(std::size_t number, std::size_t messages) const {
  return std::make_unique<SealbusSubscriber>(connect("subscriber", number),
                                             SubscribeOptions{.from = from_start, .limit = messages});
}

void Sealbus::enrol(const std::string& role, std::size_t count) const {
  Process("set-up", [&] {
    admin::Operator admin(bus_, admin::Operator::Needs::running_broker);
    for (std::size_t number = 0; number < count; ++number) admin.add_agent(agent_name(role, number), role);
  }).wait();
}

Client Sealbus::connect(std::string_view role, std::size_t number) const {
  return Client(bus_.key_file(agent_name(role, number)), {.patience = patience});
}

Program Sealbus::command(std::vector<std::string> arguments) const {
  auto log = bus_.root / (arguments.front() + ".log");
  arguments.insert(arguments.begin(), program_);
  arguments.insert(arguments.end(), {"--dir", bus_.root});
  return {std::move(arguments), std::move(log)};
}

void Sealbus::kill() { server_.reset(); }

void Sealbus::serve() {
  server_ = std::make_unique<Process>(command({"serve"}));
  site_.await_listener();
}

}  // namespace sealbus::bench
