#include "faults/load.hpp"

#include <fmt/format.h>

#include "recovery/opened.hpp"

namespace sealbus::test {

Load::Load(Bus& bus) {
  const auto connect = [&](const std::string& name, const std::string& role = {}) {
    return &clients_.emplace_back(bus.connect(name, role));
  };
  for (const auto* name : {"reader-1", "reader-2"}) {
    auto* member = &group_.emplace_back(connect(name, "reader")->subscribe("news", {.group = "desk"}));
    repeat(receivers_, [this, member] { consume(*member); });
  }
  receivers_.emplace_back([this, worker = connect("worker")](const std::stop_token& stop) {
    const auto pay = [this](const Command& command) {
      const std::scoped_lock lock(mutex_);
      if (++payments_[command.arguments] > 1) broken_.push_back("paid twice: " + command.arguments);
      return command.arguments;
    };
    try {
      worker->serve("pay", pay, stop);
    } catch (const Error& error) {
      broken(error.what());
    }
  });
  for (const auto* name : {"writer-1", "writer-2"})
    repeat(senders_, [this, writer = connect(name, "writer")] { publish(*writer); });
  repeat(senders_, [this, caller = connect("caller")] { call(*caller); });
  repeat(senders_, [this, admin = connect("operator"), writer = connect("web", "writer"),
                    browser = connect("browser")] { browse(*admin, *writer, *browser); });
}

Load::~Load() {
  for (auto& client : clients_) {
    try {
      client.close(0s);
    } catch (const Error&) {
      // The test has failed already, and only the threads must end.
    }
  }
}

void Load::repeat(std::list<std::jthread>& threads, std::function<void()> step) {
  threads.emplace_back([this, step = std::move(step)](const std::stop_token& stop) {
    try {
      while (!stop.stop_requested()) step();
    } catch (const std::exception& error) {
      broken(error.what());
    }
  });
}

void Load::broken(const std::string& promise) {
  const std::scoped_lock lock(mutex_);
  broken_.push_back(promise);
}

Names Load::broken_promises() {
  const std::scoped_lock lock(mutex_);
  return broken_;
}

void Load::publish(Client& writer) {
  // The large one goes to a segment file.
  std::vector<std::size_t> sizes(20, 200);
  if (done_[publishing] % 8 == 0) sizes.back() = 40'000;
  std::vector<PendingReceipt> pending;
  pending.reserve(sizes.size());
  for (const auto size : sizes) pending.push_back(writer.publish_async("news", std::string(size, 'x')));
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const auto receipt = pending[index].get();
    const std::scoped_lock lock(mutex_);
    promised_.push_back({receipt, sizes[index]});
    if (!consumed_.contains(receipt.id)) unconsumed_.insert(receipt.id);
  }
  ++done_[publishing];
  // Only to bound the data.
  std::this_thread::sleep_for(3ms);
}

void Load::consume(Subscription& group) {
  const auto message = group.next(50ms);
  if (!message) return;
  const std::scoped_lock lock(mutex_);
  consumed_.insert(message->id);
  unconsumed_.erase(message->id);
}

void Load::call(Client& caller) {
  const auto arguments = fmt::format(R"({{"n":{}}})", done_[calling].load());
  try {
    const auto result = caller.call("pay", arguments);
    const std::scoped_lock lock(mutex_);
    promised_.push_back({result, arguments.size()});
    if (result.payload != arguments || payments_[arguments] != 1) broken_.push_back("not paid: " + arguments);
  } catch (const Error& error) {
    // The dispatch was on disk, and the broker died before the command had left.
    if (error.code() != "outcome_unknown") throw;
    const std::scoped_lock lock(mutex_);
    ++unknown_outcomes_;
  }
  ++done_[calling];
}

// It starts clean each time, so that each read is the only reason for its tag.
void Load::browse(Client& admin, Client& writer, Client& browser) {
  admin.control("agent.clear", R"({"name":"browser"})");
  if (!browser.publish("notes", "").taint.empty()) broken("a clearing was forgotten");
  const auto page = writer.publish("pages", "poison", {.tags = {"web"}});
  auto pages = browser.subscribe("pages", {.from = page.id, .limit = 1});
  take(pages);
  if (browser.publish("notes", "").taint != Names{"web"}) broken("an exposure was forgotten");
  ++done_[browsing];
}

void Load::await_progress(int turn) {
  auto& done = done_.at(turn % kinds);
  eventually([&, enough = done + 3] { return done >= enough || !broken_promises().empty(); });
}

void Load::finish() {
  senders_.clear();
  eventually([this] {
    const std::scoped_lock lock(mutex_);
    return unconsumed_.empty() || !broken_.empty();
  });
  receivers_.clear();
  const std::scoped_lock lock(mutex_);
  const auto results = static_cast<std::size_t>(done_[calling] - unknown_outcomes_);
  if (consumed_.size() + results != promised_.size()) broken_.emplace_back("a message was stored twice");
}

void Load::inspect(const std::filesystem::path& database) {
  if (!std::filesystem::exists(database)) return broken("the database is gone");
  const TempDir scratch;
  std::string why_not;
  // A clone, so that the next broker meets the files as the last one left them.
  const auto opened = recovery::Opened::clone(database, scratch.path() / "db", why_not);
  if (!opened) return broken(why_not);
  auto& log = opened->state.log;
  const std::scoped_lock lock(mutex_);
  for (const auto& [ref, size] : promised_) {
    const auto message = log.message(ref.id);
    if (message && message->digest() == ref.digest &&
        log.bodies(*message->tree).payload(message->leaf).size() == size) {
      continue;
    }
    broken_.push_back("lost: " + to_string(ref.id));
    return;
  }
}

std::string Load::summary() {
  const std::scoped_lock lock(mutex_);
  return fmt::format("{} messages, {} commands ({} with an unknown outcome), {} tainted reads",
                     consumed_.size(), done_[calling].load(), unknown_outcomes_, done_[browsing].load());
}

}  // namespace sealbus::test
