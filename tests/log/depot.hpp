#pragma once

#include <atomic>
#include <map>
#include <nlohmann/json.hpp>

#include "audit/verify/verify.hpp"
#include "identity/key_file.hpp"
#include "state/state.hpp"
#include "support/bus.hpp"

namespace sealbus::test {

inline constexpr std::string_view depot_policy = R"(
[roles.writer]
publish = ["news.>"]
opens_sessions = true
tools = { save = {}, fetch = {}, pay = {} }
[roles.clean]
publish = ["news.>"]
tools.save = {}
[roles.reader]
subscribe = ["news.>"]
publish = ["news.>"]
[roles.worker]
memory = "message"
executes = ["save", "fetch", "pay"]
[roles.reviewer]
approves = ["pay"]

[tools.save]
taints = []
accepts = ["external"]
store = "files"
store_key = "path"
args.path.under = ["/shared"]
[tools.fetch]
accepts = ["external"]
source_arg = "url"
args.url.domains = ["example.com"]
[tools.pay]
accepts = ["external"]
approval = true
args.amount = {}
)";

/// A bus whose tools leave every kind of record.
struct Depot {
  /// Counts its calls in `runs`.
  Executor serve(const std::string& tool);
  /// Many entries, and a tree of several messages.
  void fill(int entries);
  void retain(std::string_view settings) {
    bus.reload(std::string(depot_policy) + "[retention]\n" + std::string(settings));
  }

  audit::Findings verify(std::vector<state::Checkpoint> saved = {}) const;
  /// Its problems, one a line.
  std::string problems(std::vector<state::Checkpoint> saved = {}) const;
  std::vector<state::Checkpoint> checkpoint();
  /// Stops the broker, and commits what `edit` does to its data.
  void tamper(const std::function<void(state::Storage&, state::State&)>& edit);
  /// The files of the data directory that have this text anywhere.
  [[nodiscard]] Names files_with(std::string_view text) const;
  nlohmann::json trace(Id id) { return bus.ask("trace", {{"id", to_string(id)}}); }
  [[nodiscard]] std::filesystem::path database() const { return bus.directory().data() / "db"; }
  [[nodiscard]] identity::KeyFile broker_key() const;

  Bus bus{depot_policy};
  Client writer = bus.connect("writer");
  Client reader = bus.connect("reader");
  std::atomic<int> runs = 0;
};

/// Every file below a folder, by its path there.
std::map<std::string, std::string> files_in(const std::filesystem::path& folder);
/// Replaces text in a stored value with other text of the same length.
void replace_in(state::Storage& storage, state::Family family, Id entry, std::string_view text,
                std::string_view other);
/// Signs the whole log anew, as whoever has the broker's key can.
void sign_again(state::Storage& storage, const identity::KeyFile& broker);

}  // namespace sealbus::test
