#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sealbus/command.hpp"
#include "sealbus/error.hpp"
#include "sealbus/message.hpp"
#include "sealbus/options.hpp"
#include "sealbus/subscription.hpp"

namespace sealbus {

namespace client {
class Connection;
struct Flight;
}  // namespace client

/// Returns the tags to add to a message, from the role's `screen.tags`. If it throws, the message comes
/// again.
using ScreenHandler = std::function<std::vector<std::string>(const Message&)>;

/// The receipt of a pipelined publish, once it comes.
class PendingReceipt {
 public:
  PendingReceipt(std::shared_ptr<client::Flight> flight, std::size_t index);

  [[nodiscard]] bool ready() const;
  /// Waits for the receipt, or throws the denial.
  Receipt get(Duration timeout = std::chrono::seconds(30)) const;

 private:
  std::shared_ptr<client::Flight> flight_;
  std::size_t index_;
};

/// One agent's connection to the bus. It reconnects, resends and follows a rotated key file by itself.
/// Any thread may use it. Every failure is a sealbus::Error.
class Client {
 public:
  explicit Client(const std::filesystem::path& key_file, const ConnectOptions& options = {});
  Client(Client&&) noexcept = default;
  Client& operator=(Client&&) = delete;
  /// Waits a few seconds for pipelined messages. Only flush() can tell you that they arrived.
  ~Client();

  /// Flushes and disconnects, even if the flush throws. Threads that wait, and all later calls, get `closed`.
  void close(Duration timeout = std::chrono::seconds(3));

  [[nodiscard]] const std::string& name() const;

  /// Returns once the message is on the broker's disk.
  Receipt publish(std::string_view topic, std::string_view payload, const SendOptions& options = {});
  /// Returns at once, unless megabytes are still under way. Messages keep their order and share signatures.
  PendingReceipt publish_async(std::string_view topic, std::string_view payload,
                               const SendOptions& options = {});
  /// Waits for all pipelined messages, then throws the first denial among them that get() has not thrown.
  void flush(Duration timeout = std::chrono::seconds(30));

  /// Returns once the broker has the subscription.
  Subscription subscribe(std::string_view pattern, const SubscribeOptions& options = {});

  /// Publishes and waits for the first private reply. Throws `no_responders` at once if nobody listens.
  Message request(std::string_view topic, std::string_view payload, const SendOptions& options = {});
  /// Answers a request in its session, with it as the first parent.
  Receipt reply(const Ref& request, std::string_view payload, const SendOptions& options = {});

  /// Calls a tool with a JSON object and waits for its tool_result, which may be `failed`.
  Message call(std::string_view tool, std::string_view arguments, const SendOptions& options = {});
  /// Waits again for the result of this agent's earlier command: the id of a `timed_out` or an
  /// `awaiting_approval`. Of the options it uses `timeout` and `stop`.
  Message collect(Id command, const SendOptions& options = {});
  /// Takes back this agent's command while it is held or queued. Throws `not_held` if it is too late.
  void withdraw(Id command);
  /// The tools that this agent may call, by name, narrowed by a session's scopes and by the TOML `scope`.
  std::vector<ToolOffer> tools(Id session = Id::none, std::string_view scope = {});
  /// Runs a tool's commands on this thread, one at a time, until `stop`. More threads may serve more.
  void serve(std::string_view tool, const ToolHandler& handler, const std::stop_token& stop = {});
  /// Like serve(), for a handler that has more to say than a payload.
  void execute(std::string_view tool, const OutcomeHandler& handler, const std::stop_token& stop = {});
  /// For an executor: may this command follow a redirect to `url`? The broker records its answer.
  bool may_follow(const Command& command, std::string_view url);

  /// Sees the messages on one of the role's `screen.topics` before anyone else, on this thread, until `stop`.
  /// More threads or processes share the work.
  void screen(std::string_view pattern, const ScreenHandler& handler, const std::stop_token& stop = {});

  Id open_session(const SessionOptions& options = {});
  void close_session(Id session);

  /// The commands that this agent may approve. Reading them exposes it to their taint.
  std::vector<Hold> holds();
  void approve(const Ref& command);
  void reject(const Ref& command);

  /// After a recall, the operator may ask this agent to reset its model's context. `forget` then runs on a
  /// thread of the SDK's, and the agent's taint is cleared once it returns. It must drop all that the agent
  /// has been given so far, including work under way. If it throws, the agent stays tainted.
  void on_reset(std::function<void()> forget);

  /// Turns the id of something that this agent sent or was handed into a Ref.
  Ref lookup(Id id);
  /// Sends a signed request to the broker itself, JSON in and out. docs/protocol.md lists the verbs.
  std::string control(std::string_view verb, std::string_view arguments = "{}",
                      Duration timeout = std::chrono::seconds(30), const std::stop_token& stop = {});

 private:
  std::shared_ptr<client::Connection> connection_;
};

/// Where approvers hear of new holds. The last part of each topic is the tool.
inline constexpr std::string_view holds_pattern = "sealbus.holds.>";

}  // namespace sealbus
