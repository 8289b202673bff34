#include <chrono>

#include "audit/trail/filter.hpp"
#include "audit/trail/rows.hpp"
#include "audit/trail/trail.hpp"
#include "base/names.hpp"

namespace sealbus::audit::trail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t page_rows = 10'000;
constexpr std::size_t page_bytes = 2 * limits::mib;
/// Each page is a request in the log, so only the first is hurried.
constexpr Duration first_page_time = 20ms;
constexpr Duration page_time = 500ms;
constexpr Duration longest_wait = 10min;

class Page {
 public:
  Page(Archive& archive, const Request& request)
      : archive_(archive),
        inputs_(archive.state.log),
        filter_(archive, request, inputs_),
        rows_(archive, inputs_, request.flag("full")),
        limit_(request.limit(page_rows)),
        is_first_(!request.has("from")),
        walk_{.period = {request.time("since_ms", Time::min()), request.time("until_ms", Time::max())},
              .with_routine = request.flag("all"),
              .has_enough = [this] { return is_full(); }} {
    if (request.flag("from_end")) walk_.from = archive.state.log.next();
    if (request.has("from")) walk_.from = request.id("from");
    if (request.has("to")) walk_.to = request.id("to");
    if (request.has("outcomes_from")) outcomes_from_ = request.id("outcomes_from");
  }

  /// Returns the id at which the next page begins.
  Id fill() {
    return walk_.run(archive_, [this](const Occurrence& occurrence) {
      has_begun_ = true;
      if (is_shown(occurrence) && filter_.admits(occurrence)) rows_.add(occurrence);
      if (occurrence.id >= outcomes_from_ && occurrence.message != nullptr) add_outcome(occurrence);
    });
  }

  [[nodiscard]] const Rows& rows() const { return rows_; }

 private:
  [[nodiscard]] bool is_full() const {
    if (rows_.count() >= limit_ || rows_.json().size() >= page_bytes) return true;
    const auto allowed = is_first_ && rows_.count() > 0 ? first_page_time : page_time;
    return has_begun_ && std::chrono::steady_clock::now() - started_ > allowed;
  }

  bool is_shown(const Occurrence& occurrence) {
    if (occurrence.verdict() != state::Verdict::allowed) return true;
    const auto kind = occurrence.kind();
    if (kind != RowKind::message && kind != RowKind::query) return true;
    return walk_.with_routine && !(kind == RowKind::query && is_continuation(*occurrence.message));
  }

  /// A listing shows as one query. If its further pages were rows, a live view would feed on itself.
  bool is_continuation(const state::Logged& query) {
    const auto bodies =
        query.header().subject() == "audit.list" ? bodies_of(archive_.state.log, query) : std::nullopt;
    return bodies && nlohmann::json::parse(bodies->payload(query.leaf), nullptr, false).contains("from");
  }

  /// For a command whose own row, on an earlier page, could not yet say how it ended.
  void add_outcome(const Occurrence& answer) {
    const auto header = answer.message->header();
    if (!header.is_reply() || header.answered() >= walk_.from) return;
    const auto* call = archive_.state.views.calls.find(header.answered());
    if (call == nullptr || call->tool.empty() || Id{call->answer} != answer.id) return;
    const auto command = archive_.state.log.message(header.answered());
    if (!command) return;
    const Occurrence ended{command->id(), answer.time, policy_of(archive_.state, command->id()), &*command};
    if (filter_.admits(ended)) rows_.add_outcome(ended);
  }

  Archive& archive_;
  Inputs inputs_;
  Filter filter_;
  Rows rows_;
  std::size_t limit_;
  bool is_first_;
  bool has_begun_ = false;
  Walk walk_;
  Id outcomes_from_{UINT64_MAX};
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace

std::string list(Archive& archive, const Request& request) {
  const auto wait = request.duration("wait_ms", longest_wait);
  Page page(archive, request);
  const Id next = page.fill();
  if (page.rows().count() == 0 && wait > Duration::zero()) archive.retry = {request.with("from", next), wait};

  JsonWriter out;
  out.object({}, [&] {
    out.items("rows", page.rows().json());
    out.text("next", next);
    out.text("end", archive.state.log.next());
  });
  return out.take();
}

}  // namespace sealbus::audit::trail
