#include "mcp/wrap.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "mcp/protocol/results.hpp"
#include "mcp/role.hpp"
#include "mcp/upstream/crew.hpp"
#include "mcp/upstream/server.hpp"

namespace sealbus::mcp {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 100ms;
constexpr Duration longest_pause = 30s;
/// Not every server says when its tools change.
constexpr Duration review_interval = 60s;
/// What a server that has overrun a call gets, to show that it is alive.
constexpr Duration last_chance = 5s;
/// How long a command waits for a server that is restarting.
constexpr Duration restart_patience = 20s;

ToolOutcome outcome_of(const json& response) {
  if (!member(response, "error").is_null()) {
    return {fmt::format("The server refused the call: {}", text_in(response["error"], "message")), true};
  }
  const auto& result = member(response, "result");
  if (const auto type = text_in(result, "resultType"); !type.empty() && type != "complete") {
    throw Error(
        code::server_failed("The server asked for input instead of finishing, and that is not passed on.",
                            "Give all that the tool needs in its arguments."));
  }
  auto outcome = to_outcome(result);
  if (!outcome) {
    throw Error(code::server_failed("The server's answer is not a tool's result.",
                                    "Check the tool's effects before you call again."));
  }
  return std::move(*outcome);
}

class Wrapper {
 public:
  Wrapper(Client& client, const Launch& launch, const WrapOptions& options)
      : client_(client), launch_(launch), options_(options) {}

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { stop_.request_stop(); });
    for (auto pause = first_pause; !stop_.stop_requested(); pause = std::min(2 * pause, longest_pause)) {
      const auto started = Clock::now();
      try {
        supervise();
      } catch (const Error& error) {
        if (stop_.stop_requested()) break;
        if (!has_served_) throw;
        spdlog::warn("{}", error.what());
      }
      if (stop_.stop_requested()) break;
      retire();
      if (Clock::now() - started > longest_pause) pause = first_pause;
      spdlog::warn("Restarting the server in {}", format_duration(pause));
      rest(pause);
    }
    crew_.finish();
  }

 private:
  /// What the broker has been told about a tool.
  struct Declared {
    std::string definition;
    /// The server's name for it. Empty while the server does not offer that definition.
    std::string name;
    /// Commands before this were made for an earlier definition.
    Id changed_at = Id::none;
  };

  /// Starts a server, and returns or throws when it is of no more use.
  void supervise() {
    const auto server = std::make_shared<Server>(
        launch_, [this] { change([] {}); }, stop_.get_token());
    auto& process = server->process();
    change([&] {
      server_ = server;
      reviewed_.reset();
    });
    Catalogue known;
    bool is_declared = false;
    for (Duration timeout = Server::start_time;;) {
      const auto changes = process.changes();
      auto listed = server->list_tools(options_.prefix, timeout, stop_.get_token());
      if (!is_declared || listed != known) {
        change([&] { reviewed_.reset(); });
        known = std::move(listed);
        is_declared = declare(known);
      }
      if (is_declared) change([&] { reviewed_ = changes; });
      // A server that keeps announcing changes must not keep us spinning.
      rest(first_pause);

      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop_.get_token(), is_declared ? review_interval : 1s,
                        [&] { return process.has_ended() || process.changes() != changes || is_suspect_; });
      if (process.has_ended() || stop_.stop_requested()) return;
      timeout = std::exchange(is_suspect_, false) ? last_chance : std::max(options_.timeout, last_chance);
    }
  }

  void retire() {
    std::shared_ptr<Server> server;
    change([&] {
      server.swap(server_);
      is_suspect_ = false;
    });
    if (server) server->process().kill();
  }

  /// False if the broker is away.
  bool declare(const Catalogue& catalogue) {
    try {
      const auto role = Role::of(client_);
      std::vector<std::string> served;
      change([&] {
        for (auto& [tool, declared] : tools_) declared.name.clear();
      });
      for (const auto& tool : role.executes) {
        const auto listed = catalogue.find(tool);
        if (listed != catalogue.end() && declare(tool, listed->second)) served.push_back(tool);
      }
      if (served.empty() && !has_served_) {
        throw Error(code::invalid_input(
            fmt::format("Role {} executes none of the server's {} tools.", role.name, catalogue.size()),
            "Draft a policy with `sealbus mcp import`, and give both commands the same --prefix."));
      }
      has_served_ = true;
      spdlog::info("Serving {} of the server's {} tools: {}", served.size(), catalogue.size(),
                   fmt::join(served, ", "));
      return true;
    } catch (const Error& error) {
      if (!has_served_) throw;
      spdlog::warn("Cannot declare the server's tools: {}", error.what());
      return false;
    }
  }

  bool declare(const std::string& tool, const json& listed) {
    std::unique_lock lock(mutex_);
    auto declared = tools_[tool];
    lock.unlock();
    // With sorted keys and a line for each value, an operator can read the difference.
    if (const auto definition = listed.dump(2); definition != declared.definition) {
      const auto order = dump({{"tool", tool}, {"definition", definition}});
      if (order.size() > limits::order_bytes) {
        spdlog::warn("Not serving {}: its definition is over {} KiB", tool,
                     limits::order_bytes / limits::kib);
        return false;
      }
      // If no answer comes, the broker may have either text.
      change([&] { tools_[tool].definition = "unknown"; });
      const auto answer = json::parse(client_.control("tool.declare", order));
      if (answer.at("state") == "held") spdlog::warn("{0} is held. See `sealbus tools show {0}`", tool);
      if (!declared.definition.empty()) declared.changed_at = parse_id(text_in(answer, "id")).value();
      declared.definition = definition;
    }
    declared.name = text_in(listed, "name");
    change([&] { tools_[tool] = declared; });
    crew_.serve(tool);
    return true;
  }

  /// The server, once its tools are known to be as declared, and its name for this command's.
  std::pair<std::shared_ptr<Server>, std::string> route(const Command& command) {
    std::unique_lock lock(mutex_);
    const auto is_ready = [this] {
      return server_ && !server_->process().has_ended() && reviewed_ == server_->process().changes();
    };
    if (!changed_.wait_for(lock, stop_.get_token(), restart_patience, is_ready)) {
      throw Error(code::server_failed("The server is not running, and the command did not run.",
                                      "Call again later. The wrapper's log says what is wrong."));
    }
    const auto& declared = tools_.at(command.tool);
    if (declared.name.empty()) {
      throw Error(code::server_failed("The server no longer offers the tool, and the command did not run.",
                                      "Use another tool, or restore the server."));
    }
    if (command.id < declared.changed_at) {
      throw Error(
          code::tool_changed("The tool's definition changed after the command was made, and it did not run.",
                             "Call again once an operator has accepted the change."));
    }
    return {server_, declared.name};
  }

  std::optional<ToolOutcome> execute(const Command& command) {
    try {
      const auto [server, name] = route(command);
      command.check_paths();
      if (const auto response = server->call(name, command.arguments, options_.timeout))
        return outcome_of(*response);
      spdlog::warn("Command {} got no answer, so its outcome is unknown", to_string(command.id));
      if (!server->process().has_ended()) change([this] { is_suspect_ = true; });
      return std::nullopt;
    } catch (const std::exception& error) {
      spdlog::warn("Command {} from {} failed: {}", to_string(command.id), command.sender,
                   printable(error.what()));
      return ToolOutcome{error.what(), true};
    }
  }

  template <typename Edit>
  void change(const Edit& edit) {
    const std::lock_guard lock(mutex_);
    edit();
    changed_.notify_all();
  }

  void rest(Duration pause) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop_.get_token(), pause, [] { return false; });
  }

  Client& client_;
  const Launch& launch_;
  const WrapOptions& options_;
  std::stop_source stop_;
  bool has_served_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Server> server_;
  /// The server's count of changes when `tools_` was last known to be right.
  std::optional<std::uint64_t> reviewed_;
  bool is_suspect_ = false;
  std::map<std::string, Declared> tools_;

  Crew crew_{client_, options_.jobs, [this](const Command& command) { return execute(command); }, stop_};
};

}  // namespace

void wrap(Client& client, const Launch& launch, const WrapOptions& options, const std::stop_token& stop) {
  Wrapper(client, launch, options).run(stop);
}

}  // namespace sealbus::mcp
