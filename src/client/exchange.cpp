#include "client/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "client/waiter.hpp"
#include "wire/trace_context.hpp"

namespace sealbus::client {
namespace {

/// The broker's notice that a command never ran is worth waiting for: a bare timeout leaves that open.
constexpr Duration notice_margin = std::chrono::milliseconds(300);
constexpr Duration receipt_margin = std::chrono::seconds(1);

std::string traceparent_for(const SendOptions& options) {
  if (!options.traceparent.empty() || !options.continues_trace) return options.traceparent;
  for (const auto& parent : options.parents) {
    if (!parent.traceparent.empty()) return wire::next_hop(parent.traceparent);
  }
  return {};
}

Error error_in(const Message& notice, Id call) {
  const auto fields = nlohmann::json::parse(notice.payload, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* name) {
    return fields.contains(name) && fields[name].is_string() ? fields[name].get<std::string>()
                                                             : std::string();
  };
  return Error({text("code"), text("reason"), text("remedy"), text("rule")}, call);
}

Message open_reply(Connection& connection, const wire::Buffer& frame, Id call, bool is_command) {
  const auto& reply = *frame.root<fb::Response>().body_as_Reply();
  if (reply.goods() == nullptr) throw Error(wire::unpack(reply.denial()), call);
  const auto verified = connection.opener().open(frame, *reply.goods());
  if (verified.messages.size() != 1) throw_forged("a call has one answer");
  auto answer = verified.message(verified.messages.front());
  if (!answer.withheld &&
      (answer.parents.empty() || answer.parents.front() != call || !answer.topic.empty())) {
    throw_forged("it answers another call");
  }
  if (answer.type == Type::notice) throw error_in(answer, call);
  if (answer.type == Type::system_command || is_command != (answer.type == Type::tool_result)) {
    throw_forged("an answer has the wrong type");
  }
  return answer;
}

Message await_answer(Connection& connection, Connection::Lock& lock, const Ticket& ticket,
                     const Awaited& awaited, Instant deadline, const SendOptions& options) {
  const bool is_command = redeem(connection, lock, ticket, deadline).type == Type::system_command;
  std::optional<Error> held;
  if (auto why = wire::unpack(ticket.flight->stamp(ticket.index).denial());
      code::awaiting_approval == why.code) {
    held.emplace(std::move(why), awaited.call);
  }
  if (held && options.on_hold && !awaited.reply) {
    lock.unlock();
    options.on_hold(*held);
    lock.lock();
  }
  if (is_command && !held) deadline += notice_margin;
  connection.wait(lock, deadline, [&] { return awaited.reply.has_value(); });
  if (awaited.reply) return open_reply(connection, *awaited.reply, awaited.call, is_command);
  if (held) throw Error(*held);
  throw is_command
      ? connection.timeout_error("the result",
                                 "The command may still be running. With an idempotency "
                                 "key, a repeat collects its result.",
                                 awaited.call)
      : connection.timeout_error("a reply", "Allow a longer timeout, or check the responder.", awaited.call);
}

}  // namespace

wire::Draft draft_of(const Connection& connection, std::string_view subject, const SendOptions& options) {
  Id session = options.session.value_or(Id::none);
  for (const auto& parent : options.parents) {
    if (options.session || parent.session == Id::none) continue;
    // Otherwise the order of the parents would choose which scope and which exposure apply.
    if (session != Id::none && session != parent.session) {
      throw Error(code::invalid_input(fmt::format("The parents are in different sessions, {} and {}.",
                                                  to_string(session), to_string(parent.session)),
                                      "Name the session that the message belongs to."));
    }
    session = parent.session;
  }
  return {.type = options.type.value_or(connection.default_type()),
          .subject = subject,
          .parents = options.parents,
          .attachments = options.attachments,
          .tags = options.tags,
          .session = session,
          .source = options.source,
          .traceparent = traceparent_for(options),
          .idempotency_key = options.idempotency_key,
          .reason = options.reason};
}

Receipt redeem(Connection& connection, Connection::Lock& lock, const Ticket& ticket, Instant deadline) {
  auto& flight = *ticket.flight;
  if (!flight.has_landed() && !connection.wait(lock, deadline, [&] { return flight.has_landed(); })) {
    throw connection.timeout_error(
        "a receipt", "The message may have arrived, or may yet. Check before you send it again.");
  }
  flight.unobserved[ticket.index] = false;
  return flight.receipt(ticket.index);
}

Message call(Connection& connection, Connection::Lock& lock, wire::Draft draft, std::string_view payload,
             const SendOptions& options) {
  const auto deadline = after(options.timeout);
  draft.deadline = wall_clock() + std::min(options.timeout, limits::longest_duration);
  const auto ticket = connection.submit(lock, draft, payload, false, options.timeout);
  const auto awaited = std::make_shared<Awaited>();
  ticket.flight->calls.emplace_back(ticket.index, awaited);
  try {
    return await_answer(connection, lock, ticket, *awaited, deadline, options);
  } catch (...) {
    if (!lock) lock.lock();
    // Whoever cancels a call needs its id to withdraw it, and its receipt may be just on its way.
    const bool is_cancelled = options.stop.stop_requested();
    if (is_cancelled) {
      connection.block(lock, after(receipt_margin),
                       [&] { return ticket.flight->has_landed() || !connection.is_online(); });
    }
    connection.abandon(awaited);
    if (is_cancelled) throw Error(cancelled_error().denial(), awaited->call);
    throw;
  }
}

Message collect(Connection& connection, Connection::Lock& lock, Id command, Instant deadline) {
  const auto awaited = connection.await(command);
  try {
    if (!connection.wait(lock, deadline, [&] { return awaited->reply.has_value(); })) {
      throw connection.timeout_error("the result", "The command is still held or running. Collect it later.",
                                     command);
    }
  } catch (const Error&) {
    connection.abandon(awaited);
    throw;
  }
  return open_reply(connection, awaited->reply.value(), command, true);
}

Answer order(Connection& connection, std::string_view verb, std::string_view arguments,
             const SendOptions& options) {
  const auto deadline = after(options.timeout);
  auto lock = connection.lock();
  const auto ticket =
      connection.submit(lock, {.type = Type::control, .subject = verb, .parents = options.parents}, arguments,
                        false, options.timeout);
  const Id id = redeem(connection, lock, ticket, deadline).id;
  const auto& flight = *ticket.flight;
  connection.wait(lock, deadline, [&] { return flight.answer || flight.failure; });
  if (!flight.answer) {
    throw flight.failure.value_or(
        connection.timeout_error("the broker's answer", "Allow a longer timeout.", id));
  }
  const auto& answer = *flight.answer->root<fb::Response>().body_as_Answer();
  if (answer.denial() != nullptr) throw Error(wire::unpack(answer.denial()), id);
  return {id, std::string(wire::view(answer.json())),
          answer.goods() != nullptr ? connection.opener().open(*flight.answer, *answer.goods()) : Verified()};
}

}  // namespace sealbus::client
