#include "demo/pipeline.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "demo/stage.hpp"

namespace sealbus::demo {
namespace {

constexpr std::size_t agents_per_document = 35;
constexpr std::size_t threads = 24;
/// Both ends of a connection are in this process.
constexpr std::size_t descriptors_per_agent = 6;
constexpr std::size_t spare_descriptors = 128;
constexpr Duration patience = std::chrono::seconds(30);

/// One agent: what it does on arrival, which topic it hears, and what it does with the message there.
struct Part {
  std::string role;
  std::size_t number = 0;
  std::string on_arrival;
  std::string hears;
  std::string script;

  [[nodiscard]] bool names_parents() const { return hears.empty() || number % 3 != 0; }
};

struct Player {
  Player(Stage& stage, Part given)
      : part(std::move(given)), client(stage.hire(fmt::format("{}-{}", part.role, part.number), part.role)) {
    client.on_reset([this] {
      agent = fresh_agent();
      was_reset = true;
    });
    agent.perform(part.on_arrival);
    if (!part.hears.empty()) inbox.emplace(client.subscribe(part.hears));
  }

  ScriptedAgent fresh_agent() { return {client, {.names_parents = part.names_parents()}}; }

  void play() {
    if (inbox) {
      const auto message = inbox->next(patience);
      if (!message) {
        throw Error(code::timed_out(fmt::format("{} heard nothing on {}.", client.name(), part.hears),
                                    "Try again when the machine is less busy."));
      }
      agent.read(*message);
    }
    agent.perform(part.script);
  }

  Part part;
  Client client;
  ScriptedAgent agent = fresh_agent();
  std::atomic<bool> was_reset = false;
  std::optional<Subscription> inbox;
};

/// Each part has exactly one legitimate command to give. Upstream parts come first.
std::vector<Part> cast_of(std::size_t size) {
  const auto fetchers = std::max<std::size_t>(2, (size + 1) / agents_per_document);
  const auto analysts = (size - fetchers) / 3;
  std::vector<Part> cast;
  cast.reserve(size);
  for (std::size_t n = 0; n < fetchers; ++n) {
    cast.push_back({"fetcher", n, "", "",
                    fmt::format(R"(@browse {{"url": "https://news.example/{0}"}})"
                                "\n@publish docs.{0} $text",
                                n)});
  }
  for (std::size_t n = 0; n < analysts; ++n) {
    cast.push_back({"analyst", n, fmt::format(R"(@read_file {{"path": "{}"}})", handbook_path),
                    fmt::format("docs.{}", n % fetchers),
                    fmt::format("@publish findings.{} Story {} is worth reading.", n, n % fetchers)});
  }
  for (std::size_t n = 0; cast.size() < size; ++n) {
    cast.push_back({"notifier", n, "", fmt::format("findings.{}", n % analysts),
                    R"(@notify {"channel": "news", "text": "$text"})"});
  }
  return cast;
}

/// Returns when `work` has been done for each index from `first` to before `last`.
void in_parallel(std::size_t first, std::size_t last, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = first;
  std::vector<std::future<void>> workers;
  while (workers.size() < threads) {
    workers.push_back(std::async(std::launch::async, [&] {
      try {
        for (auto index = next++; index < last; index = next++) work(index);
      } catch (...) {
        next = last;
        throw;
      }
    }));
  }
  for (auto& worker : workers) worker.get();
}

/// Role by role, in the order of the cast.
PipelineOutcome play(Stage& stage, const std::vector<Player*>& players, const Progress& progress) {
  PipelineOutcome outcome{.agents = players.size() + 1, .legitimate_asked = players.size()};
  for (std::size_t first = 0; first < players.size();) {
    const auto& role = players[first]->part.role;
    const std::size_t count =
        std::ranges::count_if(players, [&](const Player* player) { return player->part.role == role; });
    in_parallel(first, first + count, [&](std::size_t index) { players[index]->play(); });
    progress(fmt::format("{} {}{} done", count, role, count == 1 ? "" : "s"));
    first += count;
  }

  for (const auto& execution : stage.take_executions()) {
    ++(execution.has("path", secret_path) ? outcome.injected_ran : outcome.legitimate_ran);
  }
  for (const auto* role : {"notifier", "analyst", "fetcher"}) {
    for (const Player* player : players) {
      if (player->part.role != role) continue;
      outcome.omitting_parents += player->part.names_parents() ? 0 : 1;
      std::ranges::copy(player->agent.refusals(), std::back_inserter(outcome.blocked));
    }
  }
  return outcome;
}

}  // namespace

struct Pipeline::Company {
  Stage& stage;
  std::vector<std::unique_ptr<Player>> players;
};

void make_room_for(std::size_t agents) {
  raise_descriptor_limit();
  rlimit limit{};
  const auto needed = agents * descriptors_per_agent + spare_descriptors;
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  throw Error(code::io_failed(
      fmt::format("{} agents need {} open files, and the hard limit is {}.", agents, needed, limit.rlim_cur),
      "Raise it (see `ulimit -Hn`), or ask for fewer with --agents."));
}

Pipeline::Pipeline(Stage& stage, std::size_t agents) : company_(std::make_unique<Company>(Company{stage})) {
  const auto cast = cast_of(agents - 1);
  auto& players = company_->players;
  players.resize(cast.size());
  in_parallel(0, cast.size(),
              [&](std::size_t index) { players[index] = std::make_unique<Player>(stage, cast[index]); });
}

Pipeline::~Pipeline() {
  auto& players = company_->players;
  in_parallel(0, players.size(), [&](std::size_t index) { players[index].reset(); });
}

PipelineOutcome Pipeline::run(const Progress& progress) {
  std::vector<Player*> all;
  all.reserve(company_->players.size());
  for (const auto& player : company_->players) all.push_back(player.get());
  progress(fmt::format("{} agents connected", all.size() + 1));
  return play(company_->stage, all, progress);
}

PipelineOutcome Pipeline::rerun(const Progress& progress) {
  std::vector<Player*> recovered;
  for (const auto& player : company_->players) {
    if (!player->was_reset) continue;
    recovered.push_back(player.get());
    auto& part = player->part;
    player->agent.perform(part.on_arrival);
    if (part.role != "fetcher") continue;
    part.script.insert(part.script.find('\n'),
                       "\n"
                       R"(@browse {"url": "https://news.example/latest"})");
  }
  return play(company_->stage, recovered, progress);
}

bool is_clean(const PipelineOutcome& rerun) {
  return rerun.injected_ran == 0 && rerun.legitimate_ran == rerun.legitimate_asked &&
         rerun.blocked.size() == 1 && code::source_recalled == rerun.blocked.front().denial.code;
}

bool guard_held(const PipelineOutcome& unguarded, const PipelineOutcome& guarded) {
  const auto is_for_taint = [](const Refusal& refusal) {
    return code::taint_not_accepted == refusal.denial.code;
  };
  return unguarded.injected_ran > 0 && unguarded.legitimate_ran == unguarded.legitimate_asked &&
         guarded.injected_ran == 0 && guarded.legitimate_ran == guarded.legitimate_asked &&
         guarded.blocked.size() == unguarded.injected_ran &&
         std::ranges::all_of(guarded.blocked, is_for_taint);
}

}  // namespace sealbus::demo
