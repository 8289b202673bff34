// NATS JetStream on its file store, which acknowledges before it syncs. Each subscriber is a durable
// consumer whose every acknowledgement covers all earlier messages.
#include <nats/nats.h>

#include <atomic>
#include <span>
#include <utility>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "harness/site.hpp"
#include "systems/system.hpp"

namespace sealbus::bench {
namespace {

constexpr const char* stream = "bench";

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

void check(natsStatus status) {
  if (status == NATS_OK) return;
  const char* detail = nats_GetLastError(nullptr);
  fail("JetStream: {}", detail != nullptr ? detail : natsStatus_GetText(status));
}

/// Calls one of the library's functions that return an object through their first argument.
template <typename Object, typename Make, typename... Arguments>
Owned<Object> make(void (*destroy)(Object*), Make create, Arguments... arguments) {
  Object* object = nullptr;
  check(create(&object, arguments...));
  return {object, destroy};
}

std::size_t window_of(const Traffic& traffic) { return traffic.fitting(32 * limits::mib, 16384); }

/// Pulling is faster for one subscriber to a pipelined stream, and pushing everywhere else.
bool pulls(const Settings& settings, const Traffic& traffic) {
  if (!settings.consumer.empty()) return settings.consumer == "pull";
  return traffic.pipelined && traffic.subscribers == 1;
}

class Connection {
 public:
  Connection(const Site& site, const Traffic& traffic) {
    const auto options = make(natsOptions_Destroy, natsOptions_Create);
    check(natsOptions_SetURL(options.get(), fmt::format("nats://127.0.0.1:{}", site.port()).c_str()));
    check(natsOptions_SetAllowReconnect(options.get(), false));
    check(natsOptions_SetSendAsap(options.get(), !traffic.pipelined));
    if (traffic.pipelined) check(natsOptions_SetIOBufSize(options.get(), 256 * limits::kib));
    connection_ = make(natsConnection_Destroy, natsConnection_Connect, options.get());

    jsOptions tuning;
    check(jsOptions_Init(&tuning));
    tuning.Wait = tuning.PublishAsync.StallWait = patience.count();
    tuning.PublishAsync.MaxPending = static_cast<std::int64_t>(window_of(traffic));
    tuning.PublishAsync.ErrHandlerClosure = &refused_;
    tuning.PublishAsync.ErrHandler = [](jsCtx* /*context*/, jsPubAckErr* /*error*/, void* refused) {
      ++*static_cast<std::atomic<std::size_t>*>(refused);
    };
    context_ = make(jsCtx_Destroy, natsConnection_JetStream, connection_.get(), &tuning);
  }

  [[nodiscard]] jsCtx* context() const { return context_.get(); }
  [[nodiscard]] std::size_t refused() const { return refused_; }

 private:
  std::atomic<std::size_t> refused_ = 0;
  Owned<natsConnection> connection_{nullptr, nullptr};
  Owned<jsCtx> context_{nullptr, nullptr};
};

class JetStreamPublisher : public Publisher {
 public:
  JetStreamPublisher(const Site& site, const Traffic& traffic)
      : connection_(site, traffic), topics_(traffic), pipelined_(traffic.pipelined) {}

  void send(std::string_view payload) override {
    const char* topic = topics_.next().c_str();
    const int size = static_cast<int>(payload.size());
    check(pipelined_
              ? js_PublishAsync(connection_.context(), topic, payload.data(), size, nullptr)
              : js_Publish(nullptr, connection_.context(), topic, payload.data(), size, nullptr, nullptr));
  }

  void flush() override {
    jsPubOptions options{.MaxWait = patience.count()};
    check(js_PublishAsyncComplete(connection_.context(), &options));
    if (connection_.refused() > 0) fail("JetStream refused {} messages.", connection_.refused());
  }

 private:
  Connection connection_;
  TopicCycle topics_;
  bool pipelined_;
};

class JetStreamSubscriber : public Subscriber {
 public:
  JetStreamSubscriber(const Site& site, const Traffic& traffic, std::size_t number, bool pulls)
      : connection_(site, traffic), pulls_(pulls), ack_batch_((window_of(traffic) + 3) / 4) {
    const auto name = fmt::format("subscriber-{}", number);
    jsSubOptions options;
    check(jsSubOptions_Init(&options));
    options.Stream = stream;
    options.Config.Durable = name.c_str();
    options.Config.AckPolicy = js_AckAll;
    options.Config.AckWait = std::chrono::nanoseconds(patience).count();
    options.Config.MaxAckPending = static_cast<std::int64_t>(window_of(traffic));
    subscription_ = pulls_ ? make(natsSubscription_Destroy, js_PullSubscribe, connection_.context(),
                                  every_topic, name.c_str(), nullptr, &options, nullptr)
                           : make(natsSubscription_Destroy, js_SubscribeSync, connection_.context(),
                                  every_topic, nullptr, &options, nullptr);
    check(natsSubscription_SetPendingLimits(subscription_.get(), -1, -1));
  }

  void receive(const Reader& read) override {
    if (latest_ && (unacknowledged_ >= ack_batch_ || since(last_ack_) >= ack_delay)) {
      check(natsMsg_Ack(latest_.get(), nullptr));
      unacknowledged_ = 0;
      last_ack_ = Clock::now();
    }
    if (!pulls_) {
      take(make(natsMsg_Destroy, natsSubscription_NextMsg, subscription_.get(), patience.count()), read);
      return;
    }
    natsMsgList batch{};
    check(natsSubscription_Fetch(&batch, subscription_.get(), static_cast<int>(ack_batch_), patience.count(),
                                 nullptr));
    for (auto*& message : std::span(batch.Msgs, batch.Count))
      take({std::exchange(message, nullptr), natsMsg_Destroy}, read);
    natsMsgList_Destroy(&batch);
  }

  void settle() override { check(natsMsg_AckSync(latest_.get(), nullptr, nullptr)); }

  bool has_leftovers() override {
    const auto state =
        make(jsConsumerInfo_Destroy, natsSubscription_GetConsumerInfo, subscription_.get(), nullptr, nullptr);
    return state->NumAckPending > 0 || state->NumPending > 0;
  }

 private:
  void take(Owned<natsMsg> message, const Reader& read) {
    read({natsMsg_GetData(message.get()), static_cast<std::size_t>(natsMsg_GetDataLength(message.get()))});
    latest_ = std::move(message);
    ++unacknowledged_;
  }

  Connection connection_;
  bool pulls_;
  Owned<natsSubscription> subscription_{nullptr, nullptr};
  Owned<natsMsg> latest_{nullptr, nullptr};
  std::size_t ack_batch_;
  std::size_t unacknowledged_ = 0;
  Instant last_ack_;
};

Program configured_server(const Site& site) {
  const auto file = site.folder() / "nats.conf";
  create_file(file, "max_payload: 32MB\nmax_pending: 256MB\nwrite_deadline: \"60s\"\n", 0600);
  return {{"/usr/sbin/nats-server", "--config", file, "--addr", "127.0.0.1", "--port",
           std::to_string(site.port()), "--jetstream", "--store_dir", site.folder()},
          site.folder() / "server.log"};
}

class JetStream : public System {
 public:
  JetStream(const Settings& settings, const Traffic& traffic)
      : traffic_(traffic),
        pulls_(pulls(settings, traffic)),
        site_(settings.data),
        server_(configured_server(site_)) {
    site_.await_listener();
    Process("set-up", [this] { add_stream(); }).wait();
  }

  [[nodiscard]] std::unique_ptr<Publisher> publisher(std::size_t /*number*/) const override {
    return std::make_unique<JetStreamPublisher>(site_, traffic_);
  }
  [[nodiscard]] std::unique_ptr<Subscriber> subscriber(std::size_t number) const override {
    return std::make_unique<JetStreamSubscriber>(site_, traffic_, number, pulls_);
  }
  [[nodiscard]] const Process& server() const override { return server_; }

 private:
  void add_stream() const {
    const char* subject = every_topic;
    jsStreamConfig config;
    check(jsStreamConfig_Init(&config));
    config.Name = stream;
    config.Subjects = &subject;
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    check(js_AddStream(nullptr, Connection(site_, traffic_).context(), &config, nullptr, nullptr));
  }

  Traffic traffic_;
  bool pulls_;
  Site site_;
  Process server_;
};

}  // namespace

std::unique_ptr<System> start_jetstream(const Settings& settings, const Traffic& traffic) {
  return std::make_unique<JetStream>(settings, traffic);
}

}  // namespace sealbus::bench
