#pragma once

#include <functional>
#include <memory>

#include "harness/process.hpp"
#include "harness/settings.hpp"

namespace sealbus::bench {

/// The shape of a workload, by which each system tunes its windows and batches.
struct Traffic {
  std::size_t size = 256;
  std::size_t publishers = 1;
  std::size_t subscribers = 1;
  /// Otherwise each publisher waits until one message is stored before it sends the next.
  bool pipelined = true;
  /// Payloads are lines of letters rather than any bytes.
  bool text = false;
  std::size_t topics = 1;

  /// With the command line's size and topics.
  [[nodiscard]] Traffic adjusted(const Settings& settings) const;
  /// How many messages fit in so many bytes: at least one, and at most `most`.
  [[nodiscard]] std::size_t fitting(std::size_t bytes, std::size_t most) const;
};

/// Goes round the topics, all of which `every_topic` matches.
class TopicCycle {
 public:
  explicit TopicCycle(const Traffic& traffic) : count_(traffic.topics) {}
  const std::string& next();

 private:
  std::size_t count_;
  std::string topic_ = "bench.0";
  std::size_t sent_ = 0;
};

inline constexpr const char* every_topic = "bench.>";
/// How long a subscriber may gather acknowledgements, as Sealbus's SDK does.
inline constexpr auto ack_delay = 10ms;

class Publisher {
 public:
  virtual ~Publisher() = default;

  virtual void send(std::string_view payload) = 0;
  /// Holds nothing back, and waits for the receipts if it can see them. Throws if a message was refused.
  virtual void flush() = 0;
  /// Returns once every message is stored. Nothing is sent afterwards.
  virtual void finish() { flush(); }
};

/// A durable subscription to every topic.
class Subscriber {
 public:
  using Reader = std::function<void(std::string_view payload)>;

  virtual ~Subscriber() = default;

  /// Waits for at least one message, and verifies each before it is read. Acknowledgements follow in batches.
  virtual void receive(const Reader& read) = 0;
  /// Returns once the server has every acknowledgement.
  virtual void settle() = 0;
  /// Asks the server whether it still has a message for this subscriber.
  virtual bool has_leftovers() = 0;
};

/// A running server with no messages yet. Its clients are made in the processes that use them.
class System {
 public:
  virtual ~System() = default;

  [[nodiscard]] virtual std::unique_ptr<Publisher> publisher(std::size_t number) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Subscriber> subscriber(std::size_t number) const = 0;
  [[nodiscard]] virtual const Process& server() const = 0;
};

/// By the names that --system takes.
std::unique_ptr<System> start_system(std::string_view name, const Settings& settings, const Traffic& traffic);

std::unique_ptr<System> start_jetstream(const Settings& settings, const Traffic& traffic);
std::unique_ptr<System> start_redis(const Settings& settings, const Traffic& traffic);
/// Sealbus through `pub --lines` and `sub --json`.
std::unique_ptr<System> start_sealbus_pipes(const Settings& settings, const Traffic& traffic);
/// Adds an Ed25519 signature to each message, which subscribers check.
std::unique_ptr<System> with_signatures(std::unique_ptr<System> system, const Traffic& traffic);

}  // namespace sealbus::bench
