#include "support/bus.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <fstream>

#include "admin/operator.hpp"

namespace sealbus::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "sealbus-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a temporary directory");
  path_ = pattern;
}

TempDir::~TempDir() { std::filesystem::remove_all(path_); }

std::string free_endpoint() {
  const File socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.descriptor(), generic, size) != 0 ||
      ::getsockname(socket.descriptor(), generic, &size) != 0) {
    throw std::runtime_error("cannot find a free port");
  }
  return "tcp://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

Bus::Bus(std::string_view policy) {
  admin::create_bus(directory_, with_listen(policy));
  start();
}

Bus::~Bus() = default;

std::string Bus::with_listen(std::string_view policy) const {
  return "broker.listen = '" + endpoint_ + "'\n" + std::string(policy);
}

std::filesystem::path Bus::add(const std::string& name, const std::string& role) {
  auto file = directory_.key_file(name);
  if (!std::filesystem::exists(file)) admin().add_agent(name, role.empty() ? name : role);
  return file;
}

Client Bus::connect(const std::string& name, const std::string& role) { return Client(add(name, role)); }

admin::Operator& Bus::admin() {
  if (!admin_) admin_ = std::make_unique<admin::Operator>(directory_, admin::Operator::Needs::running_broker);
  return *admin_;
}

nlohmann::json Bus::ask(std::string_view verb) { return admin().ask(verb); }
nlohmann::json Bus::ask(std::string_view verb, const nlohmann::json& arguments) {
  return admin().ask(verb, arguments);
}

void Bus::reload(std::string_view policy) {
  const auto text = with_listen(policy);
  ask("policy.reload", {{"text", text}});
  std::ofstream(directory_.policy_file()) << text;
}

void Bus::stop() { broker_.reset(); }
void Bus::start() { broker_.emplace(directory_); }

void Bus::restart() {
  stop();
  start();
}

Executor::Executor(Client client, std::string tool, ToolHandler handler)
    : client_(std::move(client)),
      thread_([this, tool = std::move(tool), handler = std::move(handler)](const std::stop_token& stop) {
        try {
          client_.serve(tool, handler, stop);
        } catch (const Error& error) {
          FAIL_CHECK("the executor of ", tool, " stopped: ", std::string(error.what()));
        }
      }) {}

Message take(Subscription& subscription) {
  auto message = subscription.next(patience);
  if (!message) throw std::runtime_error("no message came");
  return std::move(*message);
}

Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::runtime_error("it succeeded");
}

void eventually(const std::function<bool()>& condition, Duration within) {
  const auto deadline = std::chrono::steady_clock::now() + within;
  for (; !condition(); std::this_thread::sleep_for(5ms)) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the condition never held");
  }
}

}  // namespace sealbus::test
