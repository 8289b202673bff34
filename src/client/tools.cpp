#include <algorithm>

#include "arguments/references.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "client/exchange.hpp"
#include "client/feed.hpp"
#include "client/waiter.hpp"
#include "sealbus/client.hpp"
#include "wire/trace_context.hpp"

namespace sealbus {
namespace {

using namespace std::chrono_literals;

std::optional<ToolOutcome> run(const OutcomeHandler& handler, Command& command) {
  try {
    command.arguments = arguments::resolve_references(command.payload, command.attachments).or_throw();
    auto outcome = handler(command);
    if (!outcome) return outcome;
    if (const auto denial = wire::check_payload_size(outcome->payload.size())) throw Error(*denial);
    if (const auto denial = wire::check_media_type(outcome->media_type)) throw Error(*denial);
    return outcome;
  } catch (const std::exception& error) {
    return ToolOutcome{std::string(std::string_view(error.what()).substr(0, limits::payload_bytes)), true};
  }
}

/// Waits through any outage: the command has run, and only this process knows how it went.
void send_result(client::Connection& connection, const Command& command, const ToolOutcome& outcome,
                 const std::stop_token& stop) {
  const Ref& parent = command;
  const wire::Draft draft{.type = Type::tool_result,
                          .subject = command.tool,
                          .parents = {&parent, 1},
                          .session = command.session,
                          .is_reply = true,
                          .failed = outcome.failed,
                          .traceparent = wire::next_hop(command.traceparent),
                          .media_type = outcome.media_type};
  auto lock = connection.lock();
  for (Duration pause = 0ms;; pause = 200ms) {
    const auto flight =
        connection.submit(lock, draft, outcome.payload, false, limits::longest_duration).flight;
    while (!connection.wait(lock, client::after(3s), [&] { return flight->has_landed(); })) {
      if (stop.stop_requested()) return;
    }
    // A full disk takes results, but its refusal of an earlier message fails all that were behind it.
    if (!flight->failure || code::disk_full != flight->failure->code()) return;
    if (pause > 0ms && connection.wait(lock, client::after(pause), [&] { return stop.stop_requested(); }))
      return;
  }
}

}  // namespace

Message Client::call(std::string_view tool, std::string_view arguments, const SendOptions& options) {
  if (const auto denial = wire::check_payload_size(arguments.size())) throw Error(*denial);
  const client::Cancellation cancellation(*connection_, options.stop);
  arguments = without_bom(arguments);
  auto attachments = options.attachments;
  for (const Id id : arguments::referenced_ids(arguments)) {
    if (std::ranges::find(attachments, id, &Ref::id) != attachments.end()) continue;
    const auto parent = std::ranges::find(options.parents, id, &Ref::id);
    attachments.push_back(parent != options.parents.end() ? *parent : lookup(id));
  }
  auto lock = connection_->lock();
  auto draft = client::draft_of(*connection_, tool, options);
  draft.type = Type::system_command;
  draft.attachments = attachments;
  return client::call(*connection_, lock, draft, arguments, options);
}

Message Client::collect(Id command, const SendOptions& options) {
  const client::Cancellation cancellation(*connection_, options.stop);
  auto lock = connection_->lock();
  return client::collect(*connection_, lock, command, client::after(options.timeout));
}

void Client::serve(std::string_view tool, const ToolHandler& handler, const std::stop_token& stop) {
  execute(
      tool, [&](const Command& command) { return ToolOutcome{handler(command)}; }, stop);
}

void Client::execute(std::string_view tool, const OutcomeHandler& handler, const std::stop_token& stop) {
  client::Feed feed(connection_, client::Feed::Kind::commands, tool, {.manual_ack = true});
  const std::stop_callback on_stop(stop, [&] { feed.wind_down(); });
  while (auto message = feed.next(std::nullopt)) {
    Command command{std::move(*message), {}, feed.paths()};
    const auto outcome = run(handler, command);
    if (outcome) send_result(*connection_, command, *outcome, stop);
    feed.settle(command.id, outcome.has_value());
  }
}

}  // namespace sealbus
