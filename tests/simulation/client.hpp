#pragma once

#include "simulation/host.hpp"

namespace sealbus::simulation {

/// A message that a client sent or was handed.
struct Known {
  Ref ref;
  Type type = Type::agent_result;
  std::string subject;
  bool expects_reply = false;
};

struct Feed {
  /// One of these two.
  std::string pattern;
  std::string tool;
  std::string group;

  bool is_open = false;
  std::uint64_t received = 0;
  std::uint64_t granted = 0;
  std::vector<Known> in_hand;
};

struct Letter {
  wire::Draft draft;
  std::string payload;
};

/// The client's side of docs/protocol.md: streams, resending, feeds and calls.
class Client {
 public:
  Client(Host& host, Dice& dice, std::string agent, std::vector<Feed> wanted)
      : name(std::move(agent)), feeds(std::move(wanted)), host_(host), dice_(dice) {}

  /// Connects if need be, reads what has come, and grants credit. True if it can send.
  bool attend();
  void hang_up();
  /// As if its process had died and been started again.
  void forget();

  void send(const std::vector<Letter>& letters);
  void order(std::string_view verb, const nlohmann::json& arguments, std::span<const Ref> parents = {});
  /// Gives back the oldest message in a feed's hand.
  void settle(std::size_t feed, bool is_done);
  template <typename Body>
  void send(Body body) {
    cable_->to_broker.emplace_back(wire::request(builder, body).bytes());
  }
  /// The last frame that it sent, while that is still under way.
  std::string& last_frame() { return cable_->to_broker.back(); }

  const std::string name;
  /// Oldest first. The broker may not know them all.
  std::vector<identity::SecretKey> keys;
  bool is_locked_out = false;
  std::vector<Feed> feeds;
  /// The most recent.
  std::deque<Known> known;
  std::vector<Id> sessions;
  std::vector<Known> holds;
  /// Its allowed orders, by verb.
  std::map<std::string, std::vector<Id>> orders;
  std::set<Id> calls;
  wire::Builder builder;

 private:
  void dial();
  void transmit(const wire::BatchBuilder& tree);
  void subscribe(std::size_t index);
  void read(const fb::Response& response);
  void resume(Id stream);
  void take_receipts(const fb::Receipts& receipts);
  void take_refusal(const fb::Refusal& refusal);
  std::vector<Known> take(const fb::Goods* goods);
  void remember(const Known& message);

  Host& host_;
  Dice& dice_;
  std::shared_ptr<Cable> cable_;
  std::size_t key_ = 0;
  bool is_welcome_ = false;
  Time last_ping_;
  Id stream_ = Id::none;
  std::uint64_t counter_ = 0;
  std::deque<wire::BatchBuilder> unacknowledged_;
};

}  // namespace sealbus::simulation
