#include <fmt/format.h>

#include "client/exchange.hpp"
#include "client/feed.hpp"
#include "client/waiter.hpp"
#include "sealbus/client.hpp"

namespace sealbus {
namespace {

constexpr Duration parting_timeout = std::chrono::seconds(3);

wire::Draft topic_draft(const client::Connection& connection, std::string_view topic,
                        const SendOptions& options) {
  auto draft = client::draft_of(connection, topic, options);
  // Otherwise the topic would be read as the name of a tool or a verb.
  if (draft.type != Type::agent_result && draft.type != Type::user_request) {
    throw Error(
        code::type_not_granted(fmt::format("A {} never travels on a topic.", to_string(draft.type)),
                               "Publish a user_request or an agent_result, and reach tools with `call`."));
  }
  // A trace id is free text, which a declassifier must not pass on.
  if (options.traceparent.empty() && !draft.traceparent.empty() && connection.is_closed_topic(topic))
    draft.traceparent.clear();
  return draft;
}

std::shared_ptr<client::Connection> connection_of(const client::Flight& flight) {
  auto connection = flight.connection.lock();
  if (!connection && !flight.has_landed()) {
    throw Error(code::closed("The client was destroyed before the receipt came.", "Call flush() first."));
  }
  return connection;
}

}  // namespace

PendingReceipt::PendingReceipt(std::shared_ptr<client::Flight> flight, std::size_t index)
    : flight_(std::move(flight)), index_(index) {}

bool PendingReceipt::ready() const {
  const auto connection = flight_->connection.lock();
  if (!connection) return true;
  const auto lock = connection->lock();
  // While messages gather, the keeper is reading receipts already.
  if (!flight_->has_landed() && !connection->outbox().has_unsent()) connection->catch_up();
  return flight_->has_landed();
}

Receipt PendingReceipt::get(Duration timeout) const {
  const auto connection = connection_of(*flight_);
  if (!connection) return flight_->receipt(index_);
  auto lock = connection->lock();
  return client::redeem(*connection, lock, {flight_, index_},
                        flight_->has_landed() ? client::Instant() : client::after(timeout));
}

Client::Client(const std::filesystem::path& key_file, const ConnectOptions& options)
    : connection_(std::make_shared<client::Connection>(key_file, options)) {}

Client::~Client() {
  if (!connection_) return;
  try {
    close(parting_timeout);
  } catch (const Error&) {
    // A destructor has nobody to tell.
  }
}

void Client::close(Duration timeout) {
  try {
    flush(timeout);
  } catch (const Error&) {
    connection_->shut_down(parting_timeout);
    throw;
  }
  connection_->shut_down(parting_timeout);
}

const std::string& Client::name() const { return connection_->name(); }

Receipt Client::publish(std::string_view topic, std::string_view payload, const SendOptions& options) {
  const auto deadline = client::after(options.timeout);
  const client::Cancellation cancellation(*connection_, options.stop);
  auto lock = connection_->lock();
  const auto ticket =
      connection_->submit(lock, topic_draft(*connection_, topic, options), payload, false, options.timeout);
  return client::redeem(*connection_, lock, ticket, deadline);
}

PendingReceipt Client::publish_async(std::string_view topic, std::string_view payload,
                                     const SendOptions& options) {
  const client::Cancellation cancellation(*connection_, options.stop);
  auto lock = connection_->lock();
  auto ticket =
      connection_->submit(lock, topic_draft(*connection_, topic, options), payload, true, options.timeout);
  return {std::move(ticket.flight), ticket.index};
}

void Client::flush(Duration timeout) {
  auto lock = connection_->lock();
  const auto last = connection_->outbox().last();
  if (last && !connection_->wait(lock, client::after(timeout), [&] { return last->has_landed(); })) {
    throw connection_->timeout_error(
        "receipts", "The messages may have arrived, or may yet. Check before you send them again.");
  }
  if (const auto error = connection_->outbox().take_unobserved_error()) throw Error(*error);
}

Subscription Client::subscribe(std::string_view pattern, const SubscribeOptions& options) {
  return Subscription(
      std::make_shared<client::Feed>(connection_, client::Feed::Kind::topics, pattern, options));
}

Message Client::request(std::string_view topic, std::string_view payload, const SendOptions& options) {
  const client::Cancellation cancellation(*connection_, options.stop);
  auto lock = connection_->lock();
  auto draft = topic_draft(*connection_, topic, options);
  draft.expects_reply = true;
  return client::call(*connection_, lock, draft, payload, options);
}

Receipt Client::reply(const Ref& request, std::string_view payload, const SendOptions& options) {
  auto filled = options;
  std::erase_if(filled.parents, [&](const Ref& parent) { return parent.id == request.id; });
  filled.parents.insert(filled.parents.begin(), request);
  filled.session = options.session.value_or(request.session);

  const auto deadline = client::after(options.timeout);
  const client::Cancellation cancellation(*connection_, options.stop);
  auto lock = connection_->lock();
  auto draft = topic_draft(*connection_, {}, filled);
  draft.is_reply = true;
  return client::redeem(*connection_, lock, connection_->submit(lock, draft, payload, false, options.timeout),
                        deadline);
}

}  // namespace sealbus
