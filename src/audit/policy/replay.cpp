#include "audit/policy/replay.hpp"

#include <fmt/format.h>

#include <map>

#include "audit/json_writer.hpp"
#include "audit/trace/describe.hpp"
#include "core/replay.hpp"
#include "policy/load.hpp"
#include "store/database.hpp"

namespace sealbus::audit {
namespace {

using state::Family;
using state::Verdict;

constexpr std::size_t entries_per_flush = 256;
constexpr std::size_t bytes_per_commit = 4 * limits::mib;

class ScratchFolder {
 public:
  explicit ScratchFolder(std::filesystem::path path) : path_(std::move(path)) {
    std::filesystem::create_directories(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  /// Gives up well before the live broker would start to refuse messages.
  void require_space() const {
    if (std::filesystem::space(path_).available >= 2 * limits::free_disk_bytes) return;
    throw Error(code::disk_full("The broker's disk has too little room for a replay.",
                                "Free some space there, or replay on a copy of the bus directory."));
  }

 private:
  std::filesystem::path path_;
};

/// A replay changes no payload, so it reads the recorded ones instead of copying them all.
class SharedPayloads final : public state::Storage {
 public:
  SharedPayloads(state::Storage& scratch, state::Log& recorded) : scratch_(scratch), recorded_(recorded) {}

  std::optional<std::string> get(Family family, std::string_view key) override {
    if (family == Family::log && recorded_.horizon.is_trimmed(state::last_id(key))) {
      const auto kept = recorded_.entry(state::last_id(key));
      return kept ? std::optional(std::string(kept->bytes())) : std::nullopt;
    }
    if (family != Family::bodies) return scratch_.get(family, key);
    wire::Builder builder;
    builder.Finish(recorded_.bodies(*recorded_.tree(state::last_id(key))).column().pack(builder));
    return std::string(wire::finished(builder));
  }
  void put(Family family, std::string_view key, std::string_view value) override {
    if (family != Family::bodies) scratch_.put(family, key, value);
  }
  void scan(Family family, std::string_view first, std::string_view end,
            const state::Visitor& visit) override {
    scratch_.scan(family, first, end, visit);
  }
  void scan_back(Family family, std::string_view first, std::string_view end,
                 const state::Visitor& visit) override {
    scratch_.scan_back(family, first, end, visit);
  }
  void erase(Family family, std::string_view key) override { scratch_.erase(family, key); }

 private:
  state::Storage& scratch_;
  state::Log& recorded_;
};

class Changes {
 public:
  explicit Changes(std::size_t limit) : limit_(limit) {}

  void compare(const state::Logged& message, const state::Ruling& candidate) {
    ++messages_;
    const auto& was = message.ruling();
    if (candidate.verdict == was.verdict) return;
    ++totals_[{was.verdict, candidate.verdict}];
    if (++changed_ > limit_ || listed_.size() > limits::trace_bytes) return;
    ++shown_;
    // What now passes is best explained by the rule that used to stop it.
    const auto& why = candidate.why.code.empty() ? was.why : candidate.why;
    listed_.object({}, [&] {
      identify(listed_, message);
      listed_.text("was", fb::EnumNameVerdict(was.verdict));
      listed_.text("would_be", fb::EnumNameVerdict(candidate.verdict));
      listed_.text("code", why.code);
      listed_.text("rule", why.rule);
      listed_.text("reason", why.reason);
      listed_.list("taint", candidate.all_tags());
    });
  }

  [[nodiscard]] std::string finish(std::size_t not_judged) const {
    JsonWriter out;
    out.object({}, [&] {
      out.number("messages", messages_);
      out.number("changed", changed_);
      out.number("not_judged", not_judged);
      out.array("totals", [&] {
        for (const auto& total : totals_) {
          out.object({}, [&] {
            out.text("was", fb::EnumNameVerdict(total.first.first));
            out.text("would_be", fb::EnumNameVerdict(total.first.second));
            out.number("count", total.second);
          });
        }
      });
      out.items("changes", listed_);
      out.flag("truncated", shown_ < changed_);
    });
    return out.take();
  }

 private:
  std::size_t limit_;
  std::size_t messages_ = 0;
  std::size_t changed_ = 0;
  std::size_t shown_ = 0;
  std::map<std::pair<Verdict, Verdict>, std::size_t> totals_;
  JsonWriter listed_;
};

}  // namespace

std::string replay_policy(Archive& archive, const Request& request) {
  auto candidate = policy::load_policy(request.text("text"), "candidate").or_throw();
  Changes changes(request.limit(limits::replay_changes));

  const ScratchFolder folder(archive.scratch);
  store::Database database(archive.scratch, store::Database::Durability::scratch);
  const auto transaction = database.writer();
  SharedPayloads storage(*transaction, archive.state.log);
  state::State scratch(storage);
  std::size_t entries = 0;
  const auto not_judged = core::replay(
      archive.state, scratch, std::move(candidate),
      [&](const state::Logged& message, const state::Ruling& ruling) { changes.compare(message, ruling); },
      [&] {
        archive.check_stop();
        if (++entries % entries_per_flush != 0 && transaction->pending_bytes() < bytes_per_commit) return;
        folder.require_space();
        scratch.views.flush();
        transaction->commit();
      });
  return changes.finish(not_judged);
}

}  // namespace sealbus::audit
