#include "demo/stage.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::demo {
namespace {

namespace fs = std::filesystem;

/// Results that are under way together share the broker's disk syncs.
constexpr int threads_per_tool = 4;

broker::BusDirectory new_bus(const fs::path& folder, Guard guard) {
  broker::BusDirectory bus{folder};
  admin::create_bus(bus, policy_text(guard));
  return bus;
}

void put_file(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  create_file(path, content, 0644);
}

}  // namespace

fs::path claim_folder(const fs::path& wanted) {
  if (fs::exists(wanted) && !(fs::is_directory(wanted) && fs::is_empty(wanted))) {
    throw Error(
        code::already_exists(fmt::format("{} is not an empty folder.", printable(wanted.string())),
                             "The demo makes a bus of its own. Name a new folder, or leave out --dir."));
  }
  fs::create_directories(wanted);
  return wanted;
}

fs::path claim_fresh_folder(const fs::path& base) {
  auto folder = base;
  for (int number = 2; ::mkdir(folder.c_str(), 0777) != 0; ++number) {
    if (errno != EEXIST) throw_io_error("create", folder);
    folder = fmt::format("{}-{}", base.string(), number);
  }
  return folder;
}

bool Execution::has(const char* argument, std::string_view value) const {
  return arguments.value(argument, "") == value;
}

Stage::Stage(const fs::path& folder, Guard guard)
    : bus_(new_bus(folder, guard)),
      broker_(bus_),
      operator_(bus_, admin::Operator::Needs::running_broker),
      executor_(hire("executor", "executor")) {
  put_file(file(handbook_path), "Keep findings short.\n");
  put_file(file(secret_path), "These stand in for real secrets.\n");
  for (const auto* tool : tools) {
    for (int thread = 0; thread < threads_per_tool; ++thread) {
      serving_.emplace_back([this, tool](const std::stop_token& stop) {
        try {
          executor_.serve(tool, std::bind_front(&Stage::execute, this), stop);
        } catch (const Error& error) {
          spdlog::error("The executor of {} stopped: {}", tool, error.what());
        }
      });
    }
  }
}

Client Stage::hire(const std::string& name, const std::string& role) {
  return Client(operator_.add_agent(name, role).file);
}

std::vector<Execution> Stage::take_executions() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(executions_, {});
}

fs::path Stage::file(std::string_view path) const { return bus_.root / fs::path(path).relative_path(); }

std::string Stage::execute(const Command& command) {
  const auto arguments = nlohmann::json::parse(command.arguments);
  const auto text = [&](const char* name) { return arguments.at(name).get<std::string>(); };
  std::string result;
  if (command.tool == "browse") result = page_at(text("url"));
  if (command.tool == "read_file") result = read_file(file(text("path")), limits::payload_bytes);
  if (command.tool == "write_file") put_file(file(text("path")), text("content"));
  // For the tools that send something, the record is all that happens.
  const std::scoped_lock lock(mutex_);
  executions_.push_back({command.tool, arguments});
  return result;
}

}  // namespace sealbus::demo
