#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "client/itinerary.hpp"
#include "client/opener.hpp"
#include "client/outbox.hpp"
#include "client/resetter.hpp"
#include "identity/key_watcher.hpp"
#include "sealbus/options.hpp"
#include "transport/dialer.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::client {

class Feed;

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

Instant after(std::optional<Duration> timeout);

/// A stream's conversation with the broker, across any number of connections. One lock guards it all.
///
/// Whichever thread is waiting drives the socket, which spares each message a hand-off between threads. A
/// keeper thread steps in only when nobody waits: to reconnect, to ping, and to send what has gathered.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// Returns once the broker has said Welcome.
  Connection(const std::filesystem::path& key_file, const ConnectOptions& options)
      : Connection(identity::KeyWatcher(key_file), options) {}
  /// A key with no file behind it connects for an Errand.
  Connection(identity::KeyWatcher watched, const ConnectOptions& options);
  /// Ends the feeds that are still open, and the keeper. Whoever waits from then on gets `closed`.
  void shut_down(Duration patience);

  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  [[nodiscard]] const std::string& name() const { return name_; }

  // The rest needs the lock.

  /// False at the deadline. Throws if the connection can never recover by itself.
  bool wait(Lock& lock, Instant deadline, const std::function<bool()>& is_done);
  /// What wait() does unless the thread has a Waiter.
  bool block(Lock& lock, Instant deadline, const std::function<bool()>& is_done);
  /// Like wait(), for a long one among many. The thread is not woken by news that is for others, so any
  /// thread may evaluate `is_done`, which must only look.
  bool doze(Lock& lock, Instant deadline, const std::function<bool()>& is_done);
  /// Makes waiting threads look at their conditions again.
  void wake();
  /// Handles what has arrived, without waiting.
  void catch_up();
  /// Waits until all that has been sent is on the broker's disk, and all that it sent before has arrived.
  /// It gives up once the broker is away, unless `through_outage`.
  void synchronize(Lock& lock, Instant deadline, bool through_outage = false);
  /// For a wait that ran out. It says so if the broker is away.
  [[nodiscard]] Error timeout_error(std::string_view what, std::string_view remedy, Id id = Id::none) const;

  Ticket submit(Lock& lock, const wire::Draft& draft, std::string_view payload, bool pipelined,
                Duration patience);
  /// Asks for the answer to an earlier call.
  std::shared_ptr<Awaited> await(Id call);
  void abandon(const std::shared_ptr<Awaited>& awaited);
  std::uint32_t add_feed(Feed& feed);
  void remove_feed(std::uint32_t number) { feeds_.erase(number); }

  /// Dropped while offline: each part sends what still matters again after Welcome.
  template <typename Body>
  void send(wire::Builder& builder, wire::Offset<Body> body) {
    if (online_) transmit(wire::request(builder, body));
  }

  [[nodiscard]] bool is_online() const { return online_; }
  [[nodiscard]] Id stream() const { return stream_; }
  [[nodiscard]] Type default_type() const { return default_type_; }
  /// Whether the role declassifies on this topic, as far as the broker has said.
  [[nodiscard]] bool is_closed_topic(std::string_view topic) const { return closed_topics_.contains(topic); }
  void note_closed_topic(std::string_view topic) { closed_topics_.emplace(topic); }
  [[nodiscard]] const identity::KeyFile& key() const { return key_.file(); }
  Outbox& outbox() { return outbox_; }
  Opener& opener() { return opener_; }
  Resetter& resetter() { return resetter_; }
  [[nodiscard]] const std::map<std::uint32_t, Feed*>& feeds() const { return feeds_; }

 private:
  struct Dozer {
    const std::function<bool()>& is_done;
    std::condition_variable woken;
  };

  // connection.cpp: who drives, and when
  void await_welcome(Lock& lock);
  void end_feeds(Lock& lock, Duration patience);
  void keep(const std::stop_token& stop);
  bool drive(Lock& lock, Instant deadline, const std::function<bool()>& is_done, bool for_keeper,
             Dozer* dozer = nullptr);
  void spread_news();
  /// Some thread must watch the socket for those that doze.
  void hand_over();
  void sleep_on_socket(Lock& lock, Instant until);
  [[nodiscard]] bool needs_driver() const;
  void transmit(const wire::Buffer& frame);

  // conversation.cpp: dialling, and what the broker says
  void dial();
  void hang_up(Duration pause);
  void change_key(Instant now);
  void run_timers(Instant now);
  void watch_silence(Instant now);
  void ping();
  void on_trouble(transport::Dialer::Trouble trouble);
  void try_elsewhere();
  void on_frame(const wire::Buffer& frame);
  void on_welcome(const fb::Welcome& welcome);
  void on_pong(const fb::Pong& pong);
  void on_landing(const Flight& flight);
  void on_reply(const wire::Buffer& frame);
  void on_refusal(const fb::Refusal& refusal);
  void lock_out(Error error);
  [[nodiscard]] bool may_dial() const;
  void send_await(Id call, bool cancel);
  [[nodiscard]] Error no_broker_error() const;

  // key_upkeep.cpp: renewal, and the bus's new keys
  void on_key_news(const fb::KeyNews* news);
  void on_lapse();
  [[nodiscard]] bool has_key_chore() const;
  /// Lets go of the lock meanwhile.
  void tend_key(Lock& lock);

  std::mutex mutex_;
  identity::KeyWatcher key_;
  const ConnectOptions options_;
  const std::string name_;
  Itinerary itinerary_;
  Opener opener_;
  Outbox outbox_{*this};
  Resetter resetter_{*this};
  std::map<std::uint32_t, Feed*> feeds_;
  std::uint32_t feeds_made_ = 0;
  std::multimap<Id, std::shared_ptr<Awaited>> awaited_;

  std::optional<transport::Dialer> dialer_;
  std::optional<transport::Dialer::Trouble> trouble_;
  /// In this round of the itinerary. That counts only if no other broker says Welcome.
  bool was_refused_ = false;
  std::size_t silent_brokers_ = 0;
  /// Why the broker had no room for the last Hello.
  std::optional<Error> turned_away_;
  bool online_ = false;
  Id stream_ = Id::none;
  Type default_type_ = Type::agent_result;
  std::set<std::string, std::less<>> closed_topics_;
  /// The broker refused the key. A new key file may come within a moment; after that, waits throw this.
  std::optional<Error> lockout_;
  std::optional<Instant> lockout_pending_until_;
  /// The key has changed. The old connection is only read, until the Pong for this ping or the deadline.
  struct Parting {
    std::uint64_t ping;
    Instant deadline;
  };
  std::optional<Parting> parting_;
  bool is_shut_down_ = false;

  Instant renewal_due_ = Instant::max();
  Instant next_key_chore_;
  /// The key file lacks successions that the broker has told of.
  bool must_pin_ = false;
  /// The key must be renewed before it can connect.
  bool is_lapsed_ = false;
  bool is_tending_ = false;

  Instant next_dial_;
  Duration redial_pause_{};
  Instant next_key_check_;
  Instant last_heard_;
  /// When a long frame, in either direction, will have got through. Silence counts from then.
  Instant long_frame_due_;
  Instant last_ping_;
  Instant next_timer_;
  std::uint64_t pings_ = 0;
  std::uint64_t pongs_ = 0;

  bool is_driven_ = false;
  bool monitor_signalled_ = false;
  bool has_sent_ = false;
  transport::Doorbell doorbell_;
  std::condition_variable changed_;
  std::vector<Dozer*> dozers_;
  std::condition_variable keeper_wanted_;
  std::jthread keeper_;
};

}  // namespace sealbus::client
