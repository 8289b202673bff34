#include <fmt/format.h>

#include <deque>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/message_text.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

/// Input that pauses for longer than this is being fed slowly, and its writer may want the receipts first.
constexpr Duration input_pause = std::chrono::milliseconds(2);

SendOptions send_options(const Invocation& given, Client& client) {
  SendOptions options{.tags = given.texts("--taint"),
                      .source = given.text("--source"),
                      .traceparent = given.text("--traceparent"),
                      .idempotency_key = given.text("--idempotency-key"),
                      .timeout = given.duration("--timeout"),
                      .reason = given.text("--reason")};
  if (given.has("--session")) options.session = given.id("--session");
  if (given.has("--type")) {
    options.type = parse_type(given.text("--type"));
    if (!options.type) given.expected("--type", "agent_result or user_request");
  }
  for (const Id id : given.ids("--parent")) options.parents.push_back(client.lookup(id));
  for (const Id id : given.ids("--attach")) options.attachments.push_back(client.lookup(id));
  return options;
}

/// Keeps many lines under way, and reports on them in their order.
class LinePublisher {
 public:
  LinePublisher(Client& client, const Sent& sent) : client_(client), sent_(sent) {}

  Exit run(LineReader input) {
    do {
      publish_buffered(input);
      while (!pending_.empty() && pending_.front().ready()) report_next();
      if (input.has_input(input_pause)) continue;
      report_all();
      flush();
    } while (input.read_more());
    report_all();
    return exit_;
  }

 private:
  void publish_buffered(LineReader& input) {
    try {
      while (const auto line = input.next())
        pending_.push_back(client_.publish_async(sent_.topic, *line, sent_.options));
    } catch (const Error&) {
      report_all();
      throw;
    }
  }

  void report_all() {
    while (!pending_.empty()) report_next();
  }

  void report_next() {
    ++reported_;
    try {
      print_receipt(pending_.front().get(sent_.options.timeout), sent_);
    } catch (const Error& error) {
      auto denial = error.denial();
      denial.reason = fmt::format("Line {}: {}", reported_, denial.reason);
      if (error.kind() != ErrorKind::denied) throw Error(denial, error.id());
      report(Error(denial, error.id()));
      exit_ = Exit::denied;
    }
    pending_.pop_front();
  }

  Client& client_;
  const Sent& sent_;
  std::deque<PendingReceipt> pending_;
  std::size_t reported_ = 0;
  Exit exit_ = Exit::done;
};

Exit publish(const Invocation& given) {
  if (!given.has("PAYLOAD") && !given.has("--lines")) {
    throw Error(code::invalid_input("PAYLOAD is required.", "Give the text, or - to read standard input."));
  }
  auto client = given.agent();
  const auto topic = given.text("TOPIC");
  const auto options = send_options(given, client);
  const Sent sent{client.name(), topic, options};
  if (given.has("--lines")) {
    const bool reads_input = !given.has("PAYLOAD") || given.text("PAYLOAD") == "-";
    return LinePublisher(client, sent).run(reads_input ? LineReader() : LineReader(given.text("PAYLOAD")));
  }
  print_receipt(client.publish(topic, read_payload(given, "PAYLOAD"), options), sent);
  return Exit::done;
}

Exit reply(const Invocation& given) {
  const Id id = given.id("ID");
  auto client = given.agent();
  const Ref request = client.lookup(id);
  auto options = send_options(given, client);
  std::erase_if(options.parents, [&](const Ref& parent) { return parent.id == id; });
  options.parents.insert(options.parents.begin(), request);
  print_receipt(client.reply(request, read_payload(given, "PAYLOAD"), options), {client.name(), {}, options});
  return Exit::done;
}

/// Without --json, standard output gets only a good payload, so that it can be piped on.
Exit print_answer(const Message& answer) {
  if (wants_json()) {
    print_message(answer);
  } else if (answer.failed) {
    note(fmt::format("{} failed: {}", headline(answer), printable_lines(answer.payload)));
  } else {
    note(headline(answer));
    for (const auto& attachment : answer.attachments) note("  attached: " + headline(attachment));
    print_payload(answer.payload);
  }
  return answer.failed ? Exit::failed : Exit::done;
}

Exit request(const Invocation& given) {
  auto client = given.agent();
  const auto options = send_options(given, client);
  return print_answer(client.request(given.text("TOPIC"), read_payload(given, "PAYLOAD"), options));
}

Exit call(const Invocation& given) {
  auto client = given.agent();
  auto options = send_options(given, client);
  options.on_hold = [&options](const Error& hold) {
    note(fmt::format("Command {} is held for approval: {} Waiting up to {}.", to_string(hold.id()),
                     printable(hold.denial().reason), format_duration(options.timeout)));
  };
  return print_answer(client.call(given.text("TOOL"), read_payload(given, "JSON"), options));
}

Menu& add_send_options(Menu& command, const std::string& awaited) {
  return command.repeated("--parent", "ID", "A message that this one follows from")
      .repeated("--attach", "ID", "A message that readers get along with this one")
      .repeated("--taint", "TAG", "A tag to add to those that the broker computes")
      .option("--session", "ID", "The session; else that of the parents")
      .option("--traceparent", "TEXT", "W3C Trace Context; else the parents' trace goes on")
      .option("--timeout", "DURATION", "How long to wait for " + awaited, "30s");
}

Menu& add_topic_options(Menu& command, const std::string& awaited) {
  return add_send_options(command, awaited)
      .option("--type", "TYPE", "agent_result or user_request; else what the role sends")
      .option("--source", "URI", "Where the content came from. It brings the tag `external`");
}

}  // namespace

void declare_send(Menu menu) {
  const std::string topic = "Words joined by dots";
  const std::string payload = "The text, or - to read standard input";
  add_topic_options(menu.command("pub", "Publish a message", publish)
                        .argument("TOPIC", topic)
                        .optional_argument("PAYLOAD", payload)
                        .flag("--lines", "Publish each line as a message"),
                    "a receipt");
  add_topic_options(menu.command("request", "Publish a message and wait for a private reply", request)
                        .argument("TOPIC", topic)
                        .argument("PAYLOAD", payload),
                    "the reply");
  add_topic_options(menu.command("reply", "Answer a request", reply)
                        .argument("ID", "The request")
                        .argument("PAYLOAD", payload),
                    "the receipt");
  add_send_options(
      menu.command("call", "Call a tool and print its result", call)
          .argument("TOOL", "A tool that the role is granted")
          .argument("JSON", "The arguments as an object, or - to read standard input")
          .option("--reason", "TEXT", "Why the agent calls, for approvers and the audit trail")
          .option("--idempotency-key", "KEY", "A repeat with the same key gets the first result"),
      "the result");
}

}  // namespace sealbus::cli
