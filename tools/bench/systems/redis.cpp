// Redis Streams, syncing before every reply. All topics share one stream, as the name of each entry's field,
// and each subscriber is a consumer group.
#include <hiredis/hiredis.h>

#include <span>

#include "base/limits.hpp"
#include "harness/site.hpp"
#include "systems/system.hpp"

namespace sealbus::bench {
namespace {

constexpr std::string_view stream = "bench";
constexpr std::size_t batches_in_flight = 4;

using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

std::string_view text_of(const redisReply* reply) { return {reply->str, reply->len}; }

/// A pipeline: commands queue up, leave together, and are answered in order.
class Connection {
 public:
  explicit Connection(const Site& site) : context_(redisConnect("127.0.0.1", site.port()), redisFree) {
    check(context_->err);
    // The default frees the read buffer whenever it has grown.
    context_->reader->maxbuf = 0;
  }

  template <typename Words = std::initializer_list<std::string_view>>
  void queue(const Words& words) {
    starts_.clear();
    lengths_.clear();
    for (const std::string_view word : words) {
      starts_.push_back(word.data());
      lengths_.push_back(word.size());
    }
    check(redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts_.data(),
                                 lengths_.data()));
    ++unanswered_;
  }

  void write() {
    for (int done = 0; done == 0;) check(redisBufferWrite(context_.get(), &done));
  }

  Reply reply() {
    void* raw = nullptr;
    check(redisGetReply(context_.get(), &raw));
    --unanswered_;
    Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
    if (reply->type == REDIS_REPLY_ERROR) fail("Redis refused a command: {}", text_of(reply.get()));
    return reply;
  }

  /// Writes, then reads replies until only so many are outstanding.
  void drain(std::size_t outstanding = 0) {
    write();
    while (unanswered_ > outstanding) reply();
  }

  [[nodiscard]] std::size_t unanswered() const { return unanswered_; }

 private:
  void check(int status) const {
    if (status != REDIS_OK) fail("Redis: {}", context_->errstr);
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  std::vector<const char*> starts_;
  std::vector<std::size_t> lengths_;
  std::size_t unanswered_ = 0;
};

class RedisPublisher : public Publisher {
 public:
  RedisPublisher(const Site& site, const Traffic& traffic)
      : connection_(site), topics_(traffic), batch_(traffic.fitting(limits::mib, 1000)) {}

  void send(std::string_view payload) override {
    connection_.queue({"XADD", stream, "*", topics_.next(), payload});
    if (connection_.unanswered() % batch_ == 0) connection_.drain((batches_in_flight - 1) * batch_);
  }
  void flush() override { connection_.drain(); }

 private:
  Connection connection_;
  TopicCycle topics_;
  std::size_t batch_;
};

class RedisSubscriber : public Subscriber {
 public:
  RedisSubscriber(const Site& site, const Traffic& traffic, std::size_t number)
      : reads_(site),
        acks_(site),
        group_(fmt::format("subscriber-{}", number)),
        count_(std::to_string(traffic.fitting(8 * limits::mib, 4000))),
        ack_command_{"XACK", std::string(stream), group_} {
    reads_.queue({"XGROUP", "CREATE", stream, group_, "$", "MKSTREAM"});
    reads_.drain();
    ask();
  }

  void receive(const Reader& read) override {
    const auto reply = reads_.reply();
    if (reply->type != REDIS_REPLY_ARRAY) fail("Redis delivered nothing for {} ms.", patience.count());
    const auto* list = reply->element[0]->element[1];
    // The server prepares the next batch while this one is read, but a lone message waits for nothing.
    const bool is_lone = list->elements == 1;
    if (!is_lone) ask();
    for (const auto* entry : std::span(list->element, list->elements)) {
      read(text_of(entry->element[1]->element[1]));
      ack_command_.emplace_back(text_of(entry->element[0]));
    }
    if (is_lone) ask();
    if (since(last_ack_) >= ack_delay) acknowledge(batches_in_flight);
  }

  void settle() override { acknowledge(0); }

  bool has_leftovers() override {
    acks_.queue({"XPENDING", stream, group_});
    return acks_.reply()->element[0]->integer > 0;
  }

 private:
  static constexpr std::size_t words_before_ids = 3;

  void ask() {
    reads_.queue({"XREADGROUP", "GROUP", group_, "reader", "COUNT", count_, "BLOCK",
                  std::to_string(patience.count()), "STREAMS", stream, ">"});
    reads_.write();
  }

  void acknowledge(std::size_t outstanding) {
    if (ack_command_.size() > words_before_ids) acks_.queue(ack_command_);
    ack_command_.resize(words_before_ids);
    acks_.drain(outstanding);
    last_ack_ = Clock::now();
  }

  Connection reads_;
  /// A connection of their own, since a blocked read would hold them up.
  Connection acks_;
  std::string group_;
  std::string count_;
  std::vector<std::string> ack_command_;
  Instant last_ack_;
};

class Redis : public System {
 public:
  Redis(const Settings& settings, const Traffic& traffic)
      : traffic_(traffic),
        site_(settings.data),
        // No snapshots and no rewriting of the log: both would only slow it down.
        server_({{"/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", std::to_string(site_.port()),
                  "--dir", site_.folder(), "--appendonly", "yes", "--appendfsync", "always", "--save", "",
                  "--auto-aof-rewrite-percentage", "0"},
                 site_.folder() / "server.log"}) {
    site_.await_listener();
  }

  [[nodiscard]] std::unique_ptr<Publisher> publisher(std::size_t /*number*/) const override {
    return std::make_unique<RedisPublisher>(site_, traffic_);
  }
  [[nodiscard]] std::unique_ptr<Subscriber> subscriber(std::size_t number) const override {
    return std::make_unique<RedisSubscriber>(site_, traffic_, number);
  }
  [[nodiscard]] const Process& server() const override { return server_; }

 private:
  Traffic traffic_;
  Site site_;
  Process server_;
};

}  // namespace

std::unique_ptr<System> start_redis(const Settings& settings, const Traffic& traffic) {
  return std::make_unique<Redis>(settings, traffic);
}

}  // namespace sealbus::bench
