#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/message_text.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"

namespace sealbus::cli {
namespace {

constexpr std::size_t most_unacknowledged = 1024;

/// Prints a subscription's messages, and acknowledges each only once it has been written out.
class Printer {
 public:
  Printer(Subscription subscription, const StopSignal& stop)
      : subscription_(std::move(subscription)), stop_(stop) {}
  Printer(const Printer&) = delete;
  /// Gives back what could not be written, which is no fault of those messages.
  ~Printer() { subscription_.close(); }

  /// Returns how many it printed.
  std::uint64_t run(std::optional<Duration> timeout) {
    std::uint64_t printed = 0;
    for (; !stop_.requested(); ++printed) {
      auto message = subscription_.next(Duration::zero());
      if (!message) {
        write_out();
        message = stop_.next(subscription_, timeout);
      }
      if (!message) break;
      print_message(*message);
      unacknowledged_.push_back(message->id);
      // An empty buffer has just been written out.
      if (output_buffer().empty() || unacknowledged_.size() >= most_unacknowledged) write_out();
    }
    write_out();
    return printed;
  }

 private:
  void write_out() {
    flush();
    for (const Id id : unacknowledged_) subscription_.ack({.id = id});
    unacknowledged_.clear();
  }

  Subscription subscription_;
  const StopSignal& stop_;
  std::vector<Id> unacknowledged_;
};

SubscribeOptions subscribe_options(const Invocation& given) {
  // A slow reader of standard output is waited for. If this process dies, the broker notices by itself.
  SubscribeOptions options{
      .group = given.text("--group"), .manual_ack = true, .ack_wait = limits::longest_duration};
  if (given.has("--count")) options.limit = given.number("--count", 1);
  if (given.has("--from")) {
    options.from = given.text("--from") == "start" ? from_start : parse_id(given.text("--from"));
    if (!options.from) given.expected("--from", "`start` or an id");
  }
  return options;
}

Exit subscribe(const Invocation& given) {
  const auto options = subscribe_options(given);
  const auto timeout = given.has("--timeout") ? std::optional(given.duration("--timeout")) : std::nullopt;
  const StopSignal stop;
  auto client = given.agent();
  Printer printer(client.subscribe(given.text("PATTERN"), options), stop);
  note(fmt::format("Subscribed to {}", printable(given.text("PATTERN"))));

  const auto printed = printer.run(timeout);
  if (stop.requested() || printed >= options.limit.value_or(1)) return Exit::done;
  note(options.limit ? fmt::format("Timed out after {} of {} messages.", printed, *options.limit)
                     : "Timed out, and no message came.");
  return Exit::timed_out;
}

}  // namespace

void declare_sub(Menu menu) {
  menu.command("sub", "Print the messages on the topics that match a pattern", subscribe)
      .argument("PATTERN", "A topic, in which * is one word and a final > the rest")
      .option("--group", "NAME", "A durable subscription, shared among the role's agents that name it")
      .option("--from", "start|ID", "Begin in the past; else with new messages")
      .option("--count", "N", "Stop after this many, and take no more")
      .option("--timeout", "DURATION", "The longest wait for the next message; else for ever");
}

}  // namespace sealbus::cli
