#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "support/bus.hpp"

namespace sealbus::test {

inline constexpr std::string_view load_policy = R"(
broker.max_deliveries = 1000
roles.writer = {publish = ["news", "pages"], memory = "message"}
roles.reader = {subscribe = ["news"]}
roles.browser = {subscribe = ["pages"], publish = ["notes"], taints = []}
roles.caller = {tools.pay = {}}
roles.worker = {executes = ["pay"], memory = "message"}
tools.pay = {taints = [], accepts = ["web"], args.n = {}}
)";

/// Agents that work until they are stopped and remember what the broker promised them: two publishers, a
/// group of two, a caller whose commands have a side effect, and a reader of tainted pages.
class Load {
 public:
  /// The bus's broker must be up for as long as this takes.
  explicit Load(Bus& bus);
  ~Load();

  /// Returns once one kind of agent, another each turn, has finished more work, or a promise is broken.
  void await_progress(int turn);
  /// Lets the agents finish what they are doing, and waits until the group has all that was acknowledged.
  void finish();
  /// Looks in the data of a broker that is not running for every receipt so far.
  void inspect(const std::filesystem::path& database);

  [[nodiscard]] Names broken_promises();
  [[nodiscard]] std::string summary();

 private:
  enum Kind : std::uint8_t { publishing, calling, browsing, kinds };
  struct Promise {
    Ref ref;
    std::size_t size;
  };

  void repeat(std::list<std::jthread>& threads, std::function<void()> step);
  void publish(Client& writer);
  void consume(Subscription& group);
  void call(Client& caller);
  void browse(Client& admin, Client& writer, Client& browser);
  void broken(const std::string& promise);

  std::mutex mutex_;
  Names broken_;
  std::vector<Promise> promised_;
  std::set<Id> unconsumed_;
  std::set<Id> consumed_;
  std::map<std::string, int> payments_;
  int unknown_outcomes_ = 0;
  std::array<std::atomic<int>, kinds> done_{};

  std::list<Client> clients_;
  std::list<Subscription> group_;
  std::list<std::jthread> receivers_;
  std::list<std::jthread> senders_;
};

}  // namespace sealbus::test
