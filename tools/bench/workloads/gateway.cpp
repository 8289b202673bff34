// What the MCP gateway adds to a call: the same client and server, with and without the bus between them.
#include <fmt/format.h>

#include <fstream>
#include <iostream>

#include "mcp/upstream/server.hpp"
#include "systems/sealbus.hpp"
#include "workloads/timing.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

using mcp::json;

constexpr Seconds usual_duration = 1s;
/// As many as the official file server has. Each keeps a thread of the wrapper waiting.
constexpr std::size_t server_tools = 14;

std::vector<std::string> tool_names() {
  std::vector<std::string> names = {"download"};
  while (names.size() < server_tools) names.push_back(fmt::format("idle-{}", names.size()));
  return names;
}

void add_wrapper(const Sealbus& sealbus) {
  std::ofstream policy(sealbus.bus().policy_file(), std::ios::app);
  policy << fmt::format("[roles.wrapper]\nmemory = 'message'\nexecutes = {}\n", json(tool_names()).dump());
  for (const auto& name : tool_names()) {
    if (name != "download") policy << fmt::format("[tools.{}]\n", name);
  }
  policy.close();
  Process(sealbus.command({"policy", "reload"})).wait();
  sealbus.enrol("wrapper", 1);
}

Percentiles call_times(const std::vector<std::string>& command, std::size_t size, Seconds duration) {
  return in_process("mcp-client", [&] {
    const mcp::Launch launch(command, {});
    mcp::Server server(launch, [] {});
    const auto call = [&] {
      const auto start = Clock::now();
      const auto response = server.call("download", download_arguments, patience).value_or(json());
      const auto taken = since(start);
      if (response.value("/result/content/0/text"_json_pointer, "") != std::string(size, 'x')) {
        fail("A call ended with {}", response.dump());
      }
      return taken;
    };
    // The first one waits for the wrapper to connect.
    call();
    return sample(duration, call);
  });
}

}  // namespace

void be_mcp_server(std::size_t result_size) {
  json result{{"protocolVersion", mcp::legacy_versions.front()}};
  for (const auto& name : tool_names()) result["tools"].push_back({{"name", name}});
  const json called{{"content", json::array({{{"type", "text"}, {"text", std::string(result_size, 'x')}}})}};
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = json::parse(line);
    if (!request.contains("id")) continue;
    std::cout << mcp::result_for(request["id"], request["method"] == "tools/call" ? called : result)
              << std::endl;
  }
}

void mcp_call(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  const auto traffic = Traffic().adjusted(settings);
  const auto duration = settings.duration(usual_duration);
  const std::vector<std::string> server = {std::filesystem::read_symlink("/proc/self/exe"), "--mcp-server",
                                           std::to_string(traffic.size)};
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    const Sealbus sealbus(settings, traffic);
    sealbus.enrol("caller", 1);
    add_wrapper(sealbus);
    auto wrap = sealbus.command({"mcp", "wrap", "--as", agent_name("wrapper", 0)});
    wrap.arguments.emplace_back("--");
    wrap.arguments.insert(wrap.arguments.end(), server.begin(), server.end());
    const Process wrapper(wrap);

    const auto direct = call_times(server, traffic.size, duration);
    const auto guarded = call_times(
        sealbus.command({"mcp", "serve", "--as", agent_name("caller", 0)}).arguments, traffic.size, duration);
    const auto note = fmt::format("{} B", traffic.size);
    for (const auto& [metric, value] : {std::pair{"direct", direct.p50},
                                        {"p50", guarded.p50},
                                        {"p99", guarded.p99},
                                        {"added", guarded.p50 - direct.p50}}) {
      results.add({"mcp-call", "sealbus", metric, "us", note}, value);
    }
  }
}

}  // namespace sealbus::bench
