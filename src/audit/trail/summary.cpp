#include <array>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>

#include "audit/json_writer.hpp"
#include "audit/preview.hpp"
#include "audit/trail/filter.hpp"
#include "audit/trail/trail.hpp"
#include "wire/digest.hpp"

namespace sealbus::audit::trail {
namespace {

using state::Verdict;

/// Pairs of an agent and a resource, at some 40 bytes each.
constexpr std::size_t counted_resources = 1'000'000;
constexpr std::size_t examples = 5;
constexpr std::size_t example_bytes = 256;

enum Side : std::uint8_t { before, current };

struct Counts {
  std::uint64_t calls = 0;
  std::uint64_t denials = 0;
  std::uint64_t observed = 0;
  std::uint64_t held = 0;
  std::uint64_t approved = 0;
  std::uint64_t rejected = 0;
  std::uint64_t decisions = 0;
  std::uint64_t resources = 0;
};

constexpr std::pair<std::string_view, std::uint64_t Counts::*> measures[] = {
    {"calls", &Counts::calls},         {"denials", &Counts::denials},    {"observed", &Counts::observed},
    {"held", &Counts::held},           {"approved", &Counts::approved},  {"rejected", &Counts::rejected},
    {"decisions", &Counts::decisions}, {"resources", &Counts::resources}};

struct Account {
  std::array<Counts, 2> counts;
  std::uint64_t new_resources = 0;
  std::vector<std::string> new_examples;
};

class Summary {
 public:
  Summary(Archive& archive, const Request& request)
      : archive_(archive), inputs_(archive.state.log), filter_(archive, request, inputs_) {}

  /// The earlier period comes first, so that what is new in the other is known at once.
  void count(const Period& period, Side side) {
    Walk{period}.run(archive_, [&](const Occurrence& occurrence) {
      if (occurrence.kind() == RowKind::message && occurrence.verdict() == Verdict::allowed) return;
      if (filter_.admits(occurrence)) count(occurrence, side);
    });
  }

  void write(JsonWriter& out) const {
    out.array("agents", [&] {
      for (const auto& entry : accounts_) {
        if (!filter_.excludes(entry.first)) out.object({}, [&] { write(out, entry.first, entry.second); });
      }
    });
    out.flag("resources_complete", seen_.size() < counted_resources);
  }

 private:
  void count(const Occurrence& occurrence, Side side) {
    const auto add = [&](std::string_view agent, std::uint64_t Counts::*measure, std::uint64_t amount = 1) {
      accounts_[std::string(agent)].counts[side].*measure += amount;
    };
    const auto agent = occurrence.agent();
    const auto verdict = occurrence.verdict();
    if (verdict == Verdict::denied)
      add(agent, &Counts::denials,
          1 + (occurrence.refused != nullptr ? occurrence.refused->unrecorded() : 0));
    if (occurrence.message == nullptr) return;

    const auto& message = *occurrence.message;
    const auto verb = message.header().subject();
    if (occurrence.kind() == RowKind::command) {
      add(agent, &Counts::calls);
      if (verdict == Verdict::observed) add(agent, &Counts::observed);
      if (verdict == Verdict::held) add(agent, &Counts::held);
      count_resource(message, side);
    } else if (occurrence.kind() == RowKind::act && verdict == Verdict::allowed &&
               (verb == "approve" || verb == "reject")) {
      add(agent, &Counts::decisions);
      if (const auto command = command_of(archive_.state.log, message))
        add(command->sender(), verb == "approve" ? &Counts::approved : &Counts::rejected);
    }
  }

  void count_resource(const state::Logged& command, Side side) {
    const auto resource = resource_of(archive_, command);
    if (resource.empty()) return;
    // A digest, so that an agent cannot pass a new resource off as an old one.
    const auto digest = wire::fingerprint(state::key_of(command.sender(), resource));
    std::uint64_t pair = 0;
    std::memcpy(&pair, digest.data(), sizeof pair);
    if (seen_.size() >= counted_resources && !seen_.contains(pair)) return;

    auto& seen = seen_[pair];
    if (std::exchange(seen[side], true)) return;
    auto& account = accounts_[command.sender()];
    ++account.counts[side].resources;
    if (seen[before]) return;
    if (account.new_resources++ < examples)
      account.new_examples.emplace_back(preview(resource, example_bytes));
  }

  static void write(JsonWriter& out, const std::string& agent, const Account& account) {
    out.text("agent", agent);
    for (const auto& [name, measure] : measures) {
      out.number(name, account.counts[current].*measure);
      out.number(std::string(name).append("_before"), account.counts[before].*measure);
    }
    out.number("new_resources", account.new_resources);
    out.list("new_examples", account.new_examples);
  }

  Archive& archive_;
  Inputs inputs_;
  Filter filter_;
  std::map<std::string, Account> accounts_;
  std::unordered_map<std::uint64_t, std::array<bool, 2>> seen_;
};

}  // namespace

std::string summarise(Archive& archive, const Request& request) {
  const Time until = request.time("until_ms", archive.now + Duration(1));
  const Period period{request.time("since_ms", until - std::chrono::hours(24)), until};
  if (period.since >= period.until) {
    throw Error(
        code::invalid_input("The period ends before it begins.", "Begin it earlier, or end it later."));
  }
  const auto length = period.until - period.since;
  const Time compared = request.time("compare_ms", std::max(period.since - length, Time()));
  const Period earlier{compared, request.has("compare_ms") ? compared + length : period.since};

  Summary summary(archive, request);
  summary.count(earlier, before);
  summary.count(period, current);
  JsonWriter out;
  out.object({}, [&] {
    out.text("since", format_time(period.since));
    out.text("until", format_time(period.until));
    out.text("since_before", format_time(earlier.since));
    out.text("until_before", format_time(earlier.until));
    summary.write(out);
  });
  return out.take();
}

}  // namespace sealbus::audit::trail
