#include "simulation/client.hpp"

#include "wire/runs.hpp"

namespace sealbus::simulation {
namespace {

constexpr std::uint64_t window = 4;
constexpr std::size_t remembered = 12;

Known known_of(Id id, const Digest& digest, const wire::Header& header) {
  return {
      {id, digest, header.session()}, header.type(), std::string(header.subject()), header.expects_reply()};
}

}  // namespace

bool Client::attend() {
  if (!cable_) dial();
  while (cable_ && !cable_->to_client.empty()) {
    const auto frame = std::move(cable_->to_client.front());
    cable_->to_client.pop_front();
    read(frame.root<fb::Response>());
  }
  if (cable_ && cable_->broker_has_left) hang_up();
  if (!cable_) return false;

  const bool is_time = std::chrono::abs(host_.now - last_ping_) > Duration(1500);
  if (is_time) {
    last_ping_ = host_.now;
    send(fb::CreatePing(builder, 1));
  }
  for (std::size_t index = 0; is_welcome_ && index < feeds.size(); ++index) {
    auto& feed = feeds[index];
    if (!feed.is_open && is_time) subscribe(index);
    const auto credit = feed.received + window - std::min<std::uint64_t>(window, feed.in_hand.size());
    if (feed.is_open && std::exchange(feed.granted, credit) != credit)
      send(fb::CreateFlow(builder, index + 1, credit, UINT32_MAX));
  }
  return is_welcome_;
}

void Client::dial() {
  // Some clients cling to an old key for as long as it works.
  const bool prefers_old = host_.is_stormy && dice_.one_in(3);
  for (std::size_t tried = 0; !cable_ && tried < keys.size(); ++tried) {
    key_ = prefers_old ? tried : keys.size() - 1 - tried;
    cable_ = host_.dial(name, keys[key_].public_key());
  }
  is_locked_out = !cable_;
  if (!cable_) return;
  last_ping_ = host_.now;
  send(fb::CreateHello(builder, wire::protocol_version, raw(stream_)));
}

void Client::hang_up() {
  if (cable_) host_.hang_up(*std::exchange(cable_, nullptr));
  is_welcome_ = false;
}

void Client::forget() {
  hang_up();
  stream_ = Id::none;
}

void Client::resume(Id stream) {
  is_welcome_ = true;
  if (std::exchange(stream_, stream) != stream) {
    counter_ = 0;
    unacknowledged_.clear();
    for (auto& feed : feeds) feed.in_hand.clear();
  }
  for (const auto& tree : unacknowledged_) transmit(tree);
  for (std::size_t feed = 0; feed < feeds.size(); ++feed) subscribe(feed);
  for (const Id call : calls) send(fb::CreateAwait(builder, raw(call)));
}

void Client::subscribe(std::size_t index) {
  auto& feed = feeds[index];
  feed.is_open = false;
  wire::Runs held;
  for (const auto& message : feed.in_hand) wire::append(held, message.ref.id);
  const auto text = [](const std::string& value) { return value.empty() ? nullptr : value.c_str(); };
  const std::uint64_t from =
      feed.group.empty() && !known.empty() && dice_.one_in(8) ? raw(known.front().ref.id) : 0;
  send(fb::CreateSubscribeDirect(builder, index + 1, text(feed.pattern), text(feed.tool), text(feed.group),
                                 from, &held));
}

void Client::settle(std::size_t feed, bool is_done) {
  auto& in_hand = feeds[feed].in_hand;
  wire::Runs ids;
  wire::append(ids, in_hand.front().ref.id);
  in_hand.erase(in_hand.begin());
  send(fb::CreateFlowDirect(builder, feed + 1, feeds[feed].granted, UINT32_MAX, is_done ? &ids : nullptr,
                            is_done ? nullptr : &ids));
}

void Client::send(const std::vector<Letter>& letters) {
  auto& tree = unacknowledged_.emplace_back(stream_, counter_);
  wire::Builder headers;
  for (const auto& [draft, payload] : letters)
    tree.add(wire::write_header(headers, draft), wire::text_of(dice_.bytes<wire::salt_bytes>()), payload);
  counter_ += letters.size();
  transmit(tree);
}

void Client::order(std::string_view verb, const nlohmann::json& arguments, std::span<const Ref> parents) {
  send(std::vector<Letter>{{{.type = Type::control, .subject = verb, .parents = parents}, arguments.dump()}});
}

void Client::transmit(const wire::BatchBuilder& tree) {
  send(tree.pack(builder, tree.seal(host_.broker.bus.id, name, keys[key_])));
}

void Client::read(const fb::Response& response) {
  if (const auto* welcome = response.body_as_Welcome()) resume(Id{welcome->stream()});
  if (const auto* receipts = response.body_as_Receipts()) take_receipts(*receipts);
  if (const auto* refusal = response.body_as_Refusal()) take_refusal(*refusal);
  if (const auto* answer = response.body_as_Answer(); answer != nullptr && answer->goods() != nullptr)
    holds = take(answer->goods());
  if (const auto* reply = response.body_as_Reply()) {
    calls.erase(Id{reply->call()});
    take(reply->goods());
  }
  if (const auto* opened = response.body_as_Subscribed();
      opened != nullptr && opened->feed() <= feeds.size()) {
    auto& feed = feeds[opened->feed() - 1];
    feed.is_open = true;
    feed.received = feed.granted = 0;
  }
  if (const auto* delivery = response.body_as_Delivery();
      delivery != nullptr && delivery->feed() <= feeds.size()) {
    auto& feed = feeds[delivery->feed() - 1];
    for (auto& message : take(delivery->goods())) {
      ++feed.received;
      if (feed.is_open) feed.in_hand.push_back(std::move(message));
    }
  }
}

void Client::take_receipts(const fb::Receipts& receipts) {
  const auto tree =
      std::ranges::find(unacknowledged_, receipts.first_counter(), &wire::BatchBuilder::first_counter);
  if (tree == unacknowledged_.end() || tree->size() != receipts.stamp_of()->size()) return;
  for (std::size_t leaf = 0; leaf < tree->size(); ++leaf) {
    const auto& stamp = *receipts.stamps()->Get(receipts.stamp_of()->Get(leaf));
    const wire::Header header(tree->headers()[leaf]);
    const Id id{receipts.first_id() + leaf};
    if (header.type() != Type::control) remember(known_of(id, tree->digests()[leaf], header));
    if (stamp.verdict() == fb::Verdict::denied) continue;
    if (header.type() == Type::system_command) calls.insert(stamp.joined() != 0 ? Id{stamp.joined()} : id);
    if (header.type() == Type::control) orders[std::string(header.subject())].push_back(id);
    if (header.subject() == "session.open") sessions.push_back(id);
  }
  unacknowledged_.erase(tree);
}

void Client::take_refusal(const fb::Refusal& refusal) {
  const auto code = wire::view(refusal.denial()->code());
  if (refusal.feed() == 0) {
    const bool is_beyond_repair =
        code == "unknown_stream" || code == "counter_reused" || code == "counter_gap";
    is_beyond_repair ? forget() : hang_up();
  } else if (refusal.feed() <= feeds.size()) {
    feeds[refusal.feed() - 1].is_open = false;
    feeds[refusal.feed() - 1].in_hand.clear();
  }
}

std::vector<Known> Client::take(const fb::Goods* goods) {
  std::vector<Known> messages;
  if (goods == nullptr) return messages;
  for (const auto* parcel : *goods->messages()->parcels()) {
    const auto leaves = wire::view(parcel->leaves());
    const auto digests = wire::digest_batch(*parcel->batch(), leaves);
    for (std::size_t index = 0; index < leaves.size(); ++index) {
      messages.push_back(known_of(Id{parcel->first_id() + leaves[index]}, digests[index],
                                  wire::Header(wire::Column(*parcel->batch()->headers())[index])));
    }
  }
  for (const auto* reference : *goods->messages()->references()) {
    const auto& binding = *reference->binding();
    messages.push_back({{Id{binding.id()}, wire::digest_of(binding.digest()), Id{reference->session()}}});
  }
  for (const auto& message : messages) {
    remember(message);
    if (message.ref.session != Id::none && (sessions.empty() || sessions.back() < message.ref.session))
      sessions.push_back(message.ref.session);
  }
  return messages;
}

void Client::remember(const Known& message) {
  known.push_back(message);
  if (known.size() > remembered) known.pop_front();
}

}  // namespace sealbus::simulation
