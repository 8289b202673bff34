#include "mcp/serve.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/limits.hpp"
#include "mcp/gateway/calls.hpp"
#include "mcp/gateway/mailbox.hpp"
#include "mcp/gateway/workers.hpp"
#include "mcp/protocol/results.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::mcp {
namespace {

using namespace std::chrono_literals;

/// For the requests that are under way when the input ends.
constexpr Duration parting_time = 1s;

struct Request {
  json id;
  json params;
  bool is_modern = false;

  [[nodiscard]] json answered(json result) const {
    if (is_modern) {
      result["resultType"] = "complete";
      result["_meta"]["io.modelcontextprotocol/serverInfo"] = implementation();
    } else if (result.contains("structuredContent") && !result["structuredContent"].is_object()) {
      // The older revisions allow only an object there.
      result["structuredContent"] = json{{"result", std::move(result["structuredContent"])}};
    }
    return result_for(id, std::move(result));
  }

  /// What the role may do is nobody else's business, and a reload may change it at any time.
  [[nodiscard]] json answered_uncached(json result) const {
    if (is_modern) result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
    return answered(std::move(result));
  }
};

json capabilities() { return {{"tools", json::object()}}; }

class Gateway {
 public:
  Gateway(Client& client, const ServeOptions& options, int output)
      : conversation_(client, options), output_(output) {}

  void run(int input, const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { leaving_.ring(); });
    LineReader lines(input, limits::mcp_line_bytes);
    for (bool is_open = true; is_open;) {
      const auto [has_input, is_leaving] = transport::wait_readable(-1ms, input, leaving_.descriptor());
      if (is_leaving) return;
      is_open = !has_input || lines.read();
      while (const auto line = lines.next()) take(*line);
    }
    workers_.await_idle(parting_time);
  }

 private:
  void write(std::string line) {
    const std::lock_guard lock(writing_);
    if (!write_line(output_, std::move(line))) leaving_.ring();
  }
  void send(const json& message) { write(dump(message)); }
  void refuse(const json& id, Fault fault, std::string_view why) { send(error_for(id, fault, why)); }

  void take(const LineReader::Line& line) {
    auto message = parse(line.text);
    if (message.is_discarded()) {
      return refuse(nullptr, Fault::parse,
                    fmt::format("A message is one line of JSON in UTF-8, of at most {} MiB and {} levels.",
                                limits::mcp_line_bytes / limits::mib, limits::mcp_depth));
    }
    const std::string method(text_in(message, "method"));
    if (!method.empty() && !message.contains("id")) {
      if (method == "notifications/cancelled")
        workers_.cancel(dump(member(member(message, "params"), "requestId")));
      return;
    }
    // We ask nothing, so a response answers nothing.
    if (method.empty() && (message.contains("result") || message.contains("error"))) return;

    const auto& id = member(message, "id");
    const bool has_id = id.is_string() || id.is_number_integer();
    if (!has_id || method.empty() || text_in(message, "jsonrpc") != "2.0") {
      return refuse(has_id ? id : json(), Fault::invalid_request,
                    "A request is one JSON-RPC 2.0 object, with a method and a string or integer as its id.");
    }
    Request request{id, std::move(message["params"])};
    if (find_era(method, request)) answer(method, std::move(request), line.text);
  }

  /// False if it has refused the request.
  bool find_era(std::string_view method, Request& request) {
    const auto& meta = member(request.params, "_meta");
    const auto& version = member(meta, version_key);
    request.is_modern = !version.is_null();
    if (request.is_modern && version != modern_version) {
      auto error = error_for(request.id, Fault::unsupported_version, "Unsupported protocol version");
      error["error"]["data"] = {{"supported", json::array({modern_version})}, {"requested", version}};
      for (const char* older : legacy_versions) error["error"]["data"]["supported"].push_back(older);
      send(error);
      return false;
    }
    const bool is_complete = request.is_modern
                                 ? member(meta, capabilities_key).is_object()
                                 : is_initialized_ || method == "initialize" || method == "ping";
    if (!is_complete) {
      refuse(
          request.id, Fault::invalid_params,
          fmt::format("Send initialize first, or give {} and {} in _meta.", version_key, capabilities_key));
    }
    return is_complete;
  }

  void answer(std::string_view method, Request request, std::string_view line) {
    if (method == "tools/call") {
      call(std::move(request), line);
    } else if (method == "tools/list") {
      start(std::move(request), [this](const Request& asked, const std::stop_token&) { return list(asked); });
    } else if (request.is_modern && method == "server/discover") {
      send(request.answered_uncached(
          {{"supportedVersions", json::array({modern_version})}, {"capabilities", capabilities()}}));
    } else if (!request.is_modern && method == "initialize") {
      is_initialized_ = true;
      const auto& wanted = member(request.params, "protocolVersion");
      send(request.answered(
          {{"protocolVersion", is_legacy_version(wanted) ? wanted : json(legacy_versions.front())},
           {"capabilities", capabilities()},
           {"serverInfo", implementation()}}));
    } else if (!request.is_modern && method == "ping") {
      send(request.answered(json::object()));
    } else {
      refuse(request.id, Fault::unknown_method,
             "Sealbus offers only tools, and passes nothing else to a server.");
    }
  }

  json list(const Request& request) {
    if (!member(request.params, "cursor").is_null()) {
      return error_for(request.id, Fault::invalid_params, "The list has one page, so there is no cursor.");
    }
    auto tools = json::array();
    for (const auto& offer : conversation_.tools()) {
      if (mailbox_.offers(offer.name)) continue;
      tools.push_back({{"name", offer.name},
                       {"description", offer.description},
                       {"inputSchema", json::parse(offer.input_schema)}});
    }
    tools.insert(tools.end(), mailbox_.tools().begin(), mailbox_.tools().end());
    return request.answered_uncached({{"tools", std::move(tools)}});
  }

  void call(Request request, std::string_view line) {
    auto as_sent = arguments_as_sent(line);
    if (!as_sent || text_in(request.params, "name").empty()) {
      return refuse(request.id, Fault::invalid_params,
                    "A call has a name and an object of arguments, and no key twice.");
    }
    start(std::move(request),
          [this, text = std::move(*as_sent)](const Request& asked, const std::stop_token& stop) {
            const auto tool = text_in(asked.params, "name");
            try {
              return asked.answered(mailbox_.offers(tool)
                                        ? mailbox_.call(tool, text, stop)
                                        : calls_.call(tool, member(asked.params, "arguments"), text, stop));
            } catch (const Error& error) {
              return asked.answered(to_result(error));
            }
          });
  }

  /// Answers on another thread, with the response that `respond` returns.
  void start(Request request, std::function<json(const Request&, const std::stop_token&)> respond) {
    const json id = request.id;
    const auto admission = workers_.start(
        dump(id), [asked = std::move(request), respond = std::move(respond)](const std::stop_token& stop) {
          try {
            return dump(respond(asked, stop));
          } catch (const std::exception& error) {
            return dump(error_for(asked.id, Fault::internal, error.what()));
          }
        });
    if (admission == Workers::Admission::id_in_use) {
      refuse(id, Fault::invalid_request, "A request with that id is under way.");
    } else if (admission == Workers::Admission::full) {
      refuse(
          id, Fault::internal,
          fmt::format("{} requests are under way. Send this one when one has ended.", limits::mcp_requests));
    }
  }

  Conversation conversation_;
  Calls calls_{conversation_};
  Mailbox mailbox_{conversation_};
  int output_;
  std::mutex writing_;
  transport::Doorbell leaving_;
  bool is_initialized_ = false;
  Workers workers_{[this](std::string line) { write(std::move(line)); }};
};

}  // namespace

void serve(Client& client, const ServeOptions& options, int input, int output, const std::stop_token& stop) {
  Gateway gateway(client, options, output);
  spdlog::info("Serving MCP as {}", client.name());
  gateway.run(input, stop);
}

}  // namespace sealbus::mcp
