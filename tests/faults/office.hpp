#pragma once

#include <atomic>

#include "admin/operator.hpp"
#include "recovery/backup.hpp"
#include "recovery/restore.hpp"
#include "support/bus.hpp"
#include "support/process.hpp"

namespace sealbus::test {

namespace fs = std::filesystem;

inline constexpr std::string_view office_policy = R"(
roles.writer = {publish = ["news.>"], memory = "message"}
roles.reader = {subscribe = ["news.>"], publish = ["notes"], tools.save = {}}
roles.caller = {tools = {pay = {}, wire = {}}, opens_sessions = true}
roles.worker = {executes = ["pay", "wire", "save"], memory = "message"}
roles.boss = {approves = ["wire"]}
tools.pay = {taints = [], args.n = {}}
tools.wire = {taints = [], approval = true}
tools.save = {taints = [], accepts = ["web", "external"], store = "files"}
)";

/// A bus that can be backed up and restored.
struct Office {
  /// Its own connection each time, since a restore fails what an old one has under way.
  nlohmann::json ask(std::string_view verb,
                     const nlohmann::json& arguments = nlohmann::json::object()) const {
    return admin::Operator(bus.directory()).ask(verb, arguments);
  }
  recovery::Backup back_up() const {
    return recovery::back_up(bus.directory(), std::make_unique<admin::Operator>(bus.directory()), copy);
  }
  recovery::Rewind restore() {
    bus.stop();
    if (loses_data) fs::remove_all(bus.directory().data());
    auto report = recovery::restore(bus.directory(), copy);
    start_rewound();
    return report;
  }
  /// The bus's own operator is a running client, whose next request may be told of the new epoch.
  void start_rewound() {
    bus.start();
    try {
      bus.ask("status");
    } catch (const Error& error) {
      REQUIRE(error.code() == "bus_restored");
    }
  }
  Finished cli(Names words, const Launch& launch = {}) const {
    words.insert(words.begin(), {sealbus_program, "--dir", bus.directory().root});
    return run(std::move(words), launch);
  }

  void check_verifies() const {
    const auto verified = cli({"audit", "verify"});
    CHECK_MESSAGE(verified.status == 0, verified.out, verified.err);
  }

  /// The payloads of all that has been published on news.
  Names history() {
    auto reader = bus.connect("historian", "reader");
    auto all = reader.subscribe("news.>", {.from = from_start});
    const auto end = bus.connect("writer").publish("news.end", "");
    Names payloads;
    for (auto message = take(all); message.id != end.id; message = take(all)) {
      if (message.topic != "news.end") payloads.push_back(message.payload);
    }
    return payloads;
  }
  Executor serve(const std::string& tool) {
    return {bus.connect("worker"), tool,
            [this](const Command& /*command*/) { return std::to_string(++runs); }};
  }
  [[nodiscard]] fs::path database() const { return bus.directory().data() / "db"; }

  Bus bus{office_policy};
  TempDir elsewhere;
  fs::path copy = elsewhere.path() / "backup";
  bool loses_data = false;
  std::atomic<int> runs = 0;
  /// Enough for the roles that the tests connect as, so that none is missing from a backup.
  std::vector<fs::path> keys{bus.add("writer"), bus.add("reader"), bus.add("caller"),
                             bus.add("worker"), bus.add("boss"),   bus.add("historian", "reader")};
};

inline bool says(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace sealbus::test
