#include "mcp/upstream/server.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::mcp {
namespace {

[[noreturn]] void fail(std::string_view how) {
  throw Error(code::server_failed(
      fmt::format("The MCP server {}.", how),
      "Check that its command starts a server on stdio, and pass the variables that it needs with --env."));
}

const json& result_in(const json& response, std::string_view method) {
  if (!member(response, "result").is_object()) {
    fail(fmt::format("refused {}: {}", method,
                     printable(text_in(member(response, "error"), "message").substr(0, limits::kib))));
  }
  return response["result"];
}

std::string bus_name(std::string_view prefix, std::string_view name) {
  auto joined = fmt::format("{}{}", prefix, name);
  std::ranges::replace_if(
      joined, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return joined;
}

}  // namespace

// `initialize` comes first because every modern server must refuse it, while an older one may ignore
// `server/discover`, or die of it.
Server::Server(const Launch& launch, std::function<void()> on_news, const std::stop_token& stop)
    : process_(launch, std::move(on_news)) {
  const auto greeting = ask("initialize",
                            {{"protocolVersion", legacy_versions.front()},
                             {"capabilities", json::object()},
                             {"clientInfo", implementation()}},
                            start_time, stop);
  if (!member(greeting, "error").is_null()) {
    begin_modern(stop);
    return;
  }
  if (!is_legacy_version(member(result_in(greeting, "initialize"), "protocolVersion"))) {
    fail("speaks an unknown version of the protocol");
  }
  process_.tell({{"jsonrpc", "2.0"}, {"method", "notifications/initialized"}});
}

void Server::begin_modern(const std::stop_token& stop) {
  meta_ = {{version_key, modern_version},
           {capabilities_key, json::object()},
           {"io.modelcontextprotocol/clientInfo", implementation()}};
  const auto discovered = ask("server/discover", json::object(), start_time, stop);
  const auto& versions = member(result_in(discovered, "initialize and server/discover"), "supportedVersions");
  if (std::find(versions.begin(), versions.end(), modern_version) == versions.end()) {
    fail("speaks an unknown version of the protocol");
  }
  process_.tell({{"jsonrpc", "2.0"},
                 {"id", "changes"},
                 {"method", "subscriptions/listen"},
                 {"params", {{"_meta", meta_}, {"notifications", {{"toolsListChanged", true}}}}}});
}

json Server::ask(std::string_view method, json params, Duration timeout, const std::stop_token& stop) {
  if (!meta_.is_null()) params["_meta"] = meta_;
  auto response = process_.request(method, dump(params), timeout, stop);
  if (!response) fail(fmt::format("ended, or did not answer {} within {}", method, format_duration(timeout)));
  return std::move(*response);
}

Catalogue Server::list_tools(std::string_view prefix, Duration timeout, const std::stop_token& stop) {
  const auto deadline = Clock::now() + timeout;
  Catalogue tools;
  std::set<std::string> ambiguous;
  std::size_t entries = 0;
  std::size_t pages = 0;
  std::size_t bytes = 0;
  for (auto params = json::object();;) {
    const auto response = ask("tools/list", params, timeout, stop);
    const auto& page = result_in(response, "tools/list");
    const auto& listed = member(page, "tools");
    if (!listed.is_array()) fail("answered tools/list without a list");
    entries += listed.size();
    bytes += dump(listed).size();
    if (std::max(entries, ++pages) > limits::mcp_tools || bytes > limits::payload_bytes ||
        Clock::now() > deadline) {
      fail(fmt::format("lists more than {} tools or {} MiB, or takes too long over it", limits::mcp_tools,
                       limits::payload_bytes / limits::mib));
    }
    for (auto tool : listed) {
      const auto name = bus_name(prefix, text_in(tool, "name"));
      if (text_in(tool, "name").empty() || !is_name(name)) continue;
      tool.erase("_meta");
      if (!tools.emplace(name, std::move(tool)).second) ambiguous.insert(name);
    }
    // An empty cursor is still a cursor.
    if (!member(page, "nextCursor").is_string()) break;
    params["cursor"] = page["nextCursor"];
  }
  for (const auto& name : ambiguous) tools.erase(name);
  if (const auto left_out = entries - tools.size(); left_out > std::exchange(left_out_, left_out)) {
    spdlog::warn("Left out {} of the server's tools, whose names are too long, invalid or alike", left_out);
  }
  return tools;
}

std::optional<json> Server::call(const std::string& tool, std::string arguments, Duration timeout) {
  // In valid JSON these can only stand between tokens. All other bytes reach the server as they were judged.
  std::ranges::replace_if(
      arguments, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  const auto meta = meta_.is_null() ? "" : ",\"_meta\":" + dump(meta_);
  return process_.request(
      "tools/call", fmt::format(R"({{"name":{},"arguments":{}{}}})", dump(tool), arguments, meta), timeout);
}

}  // namespace sealbus::mcp
