#include "support.hpp"

#include "admin/operator.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "state/log.hpp"
#include "store/database.hpp"

namespace sealbus::test {

std::string source_file(const std::string& path) {
  return read_file(SEALBUS_SOURCE_DIR "/" + path, limits::policy_bytes);
}

std::string object(const std::vector<std::pair<std::string, std::string>>& members) {
  auto json = nlohmann::json::object();
  for (const auto& [name, value] : members) {
    json[name] = value.starts_with('{') ? nlohmann::json::parse(value) : nlohmann::json(value);
  }
  return json.dump();
}

std::string ref_to(const Ref& message) { return object({{"$ref", to_string(message.id)}}); }

std::string order(Bus& bus, std::string_view verb, std::string_view arguments) {
  return bus.ask(verb, nlohmann::json::parse(arguments)).dump();
}

void await_count(Bus& bus, const std::string& name, int value) {
  eventually([&] { return bus.ask("status").at(name) == value; });
}

void rotate_key(Bus& bus, const std::string& agent) { bus.admin().rotate_key(agent, 0s); }
void remove_agent(Bus& bus, const std::string& agent) { bus.admin().remove_agent(agent); }

std::vector<Record> read_log(Bus& bus) {
  bus.stop();
  store::Database database(bus.directory().data() / "db");
  const auto snapshot = database.snapshot();
  state::Log log(*snapshot);
  std::vector<Record> records;
  for (Id id{state::ids_per_entry}; id < log.next(); id = state::entry_after(id)) {
    const auto tree = log.tree(id);
    for (wire::Leaf leaf = 0; tree && leaf < tree->size(); ++leaf) {
      const auto& ruling = tree->ruling(leaf);
      records.push_back({state::Logged{tree, leaf}.id(), std::string(tree->header(leaf).subject()),
                         std::string(log.bodies(*tree).payload(leaf)), fb::EnumNameVerdict(ruling.verdict),
                         ruling.why});
    }
  }
  return records;
}

Tool::Tool(Bus& bus, const std::string& name, ToolHandler handler, const std::string& agent)
    : executor_(bus.connect(agent, "worker"), name,
                [this, handler = std::move(handler)](const Command& command) {
                  {
                    const std::scoped_lock lock(mutex_);
                    ran_.push_back(command);
                  }
                  return handler ? handler(command) : command.arguments;
                }) {}

std::vector<Command> Tool::ran() const {
  const std::scoped_lock lock(mutex_);
  return ran_;
}

PendingCall::PendingCall(Client& caller, std::string tool, std::string arguments, SendOptions options)
    : thread_([this, &caller, tool = std::move(tool), arguments = std::move(arguments),
               options = std::move(options)] {
        try {
          result_ = caller.call(tool, arguments, options);
        } catch (const Error&) {
          error_ = std::current_exception();
        }
      }) {}

Message PendingCall::get() {
  thread_.join();
  if (error_) std::rethrow_exception(error_);
  return result_;
}

Error held_call(Client& caller, std::string_view tool, std::string_view arguments, SendOptions options) {
  options.on_hold = [](const Error& held) { throw held; };
  auto error = error_of([&] { caller.call(tool, arguments, options); });
  if (error.code() != "awaiting_approval") throw error;
  return error;
}

}  // namespace sealbus::test
