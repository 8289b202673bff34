#include "audit/trace/trace.hpp"

#include <fmt/format.h>

#include "audit/trace/describe.hpp"
#include "audit/trace/inbox.hpp"
#include "audit/trace/walks.hpp"

namespace sealbus::audit {
namespace {

/// Of the answer's bytes, what the graph leaves for the list of received messages.
constexpr std::size_t received_bytes = (limits::report_bytes - limits::trace_bytes) / 2;

void write_refusal(JsonWriter& out, state::Log& log, Id id) {
  const auto stored = state::leaf_of(id) == 0 ? log.entry(id) : std::nullopt;
  const auto* refused = stored ? stored->root<fb::Entry>().event_as_Refused() : nullptr;
  if (refused == nullptr) {
    throw Error(code::not_found(fmt::format("No message, session or denial has the id {}.", raw(id)),
                                "Give an id from a receipt, a message or a denial on this bus."));
  }
  out.array("nodes", [&] {
    out.object({}, [&] { describe(out, id, time_at(stored->root<fb::Entry>().time()), *refused); });
  });
  out.items("edges", {});
  out.flag("truncated", false);
}

void write_received(JsonWriter& out, Records& records, const state::Logged& root, const Clues& clues,
                    std::size_t limit) {
  Inbox inbox(records, clues, Inbox::Keep::all);
  auto received = inbox.before(root);
  std::erase_if(received,
                [&](const Received& one) { return kind_between(one.id, root) <= Kind::attachment; });

  JsonWriter listed;
  for (const auto& one : std::span(received).first(std::min(limit, received.size()))) {
    if (listed.size() > received_bytes) break;
    listed.object({}, [&] {
      const auto message = records.message(one.id);
      describe(listed, records, message);
      clues.describe(listed, message);
      listed.flag("read", one.read);
      listed.flag("in_reach", one.in_reach);
    });
  }
  out.items("received", listed);
  out.number("received_count", received.size());
  out.flag("received_complete", inbox.is_complete());
}

}  // namespace

std::string trace(Archive& archive, const Request& request) {
  const Id id = request.id("id");
  const bool down = request.flag("down");
  const bool received = request.flag("received");
  const auto limit = request.limit(limits::trace_nodes);

  if (archive.state.log.horizon.is_trimmed(id)) throw Error(state::trimmed(id));

  JsonWriter out;
  out.object({}, [&] {
    out.text("root", id);
    out.text("direction", down ? "down" : "up");
    const auto root = archive.state.log.message(id);
    if (!root) return write_refusal(out, archive.state.log, id);

    Records records(archive, down && !received ? id : Id::none);
    const Clues clues(records, *root);
    Graph graph(records, limit);
    graph.admit(id);
    down ? walk_down(records, graph, id, out) : walk_up(records, graph, id, clues, out);
    graph.finish(out);
    if (received) write_received(out, records, *root, clues, request.limit(limits::received_messages));
  });
  return out.take();
}

}  // namespace sealbus::audit
