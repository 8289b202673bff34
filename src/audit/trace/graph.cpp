#include "audit/trace/graph.hpp"

#include "audit/trace/describe.hpp"

namespace sealbus::audit {
namespace {

constexpr std::array kind_names = {"parent", "attachment", "exposure", "store", "possible"};

/// What `identify` can take, which is all that a node still gets once the trace is too large.
constexpr std::size_t bare_node_bytes = limits::topic_bytes + limits::name_bytes + 96;

Tags brought(const state::Logged& earlier, const state::Logged& later, Kind kind) {
  const auto& ruling = later.ruling();
  if (kind != Kind::exposure && kind != Kind::store) {
    return policy::common(earlier.ruling().all_tags(), ruling.all_tags() + ruling.shed);
  }
  Tags tags;
  for (const auto& origin : ruling.origins) {
    if (origin.message == earlier.id()) tags.add(origin.tag);
  }
  return tags;
}

}  // namespace

Kind kind_between(Id earlier, const state::Logged& later) {
  const auto names_it = [&](std::span<const fb::Binding> bindings) {
    return later.ruling().has_true_parents() &&
           std::ranges::any_of(bindings,
                               [&](const fb::Binding& binding) { return Id{binding.id()} == earlier; });
  };
  if (names_it(later.header().attachments())) return Kind::attachment;
  if (names_it(later.header().parents())) return Kind::parent;
  const auto& origins = later.ruling().origins;
  const auto origin = std::ranges::find(origins, earlier, &state::Origin::message);
  if (origin == origins.end()) return Kind::possible;
  return origin->cause == state::Cause::store ? Kind::store : Kind::exposure;
}

bool Graph::is_too_large() const {
  return nodes_.size() + edges_.size() + (admitted_.size() - written_) * bare_node_bytes >
         limits::trace_bytes;
}

bool Graph::admit(Id id) {
  if (admitted_.size() >= limit_ || is_too_large()) {
    truncated = true;
    return false;
  }
  admitted_.insert(id);
  return true;
}

void Graph::link(const state::Logged& earlier, const state::Logged& later, Kind kind) {
  edges_.object({}, [&] {
    edges_.text("from", earlier.id());
    edges_.text("to", later.id());
    edges_.text("kind", kind_names.at(static_cast<std::size_t>(kind)));
    edges_.list("tags", brought(earlier, later, kind));
    if (kind <= Kind::attachment && records_.held_unread(later, earlier)) edges_.flag("reference", true);
  });
}

void Graph::write(const state::Logged& message, const std::function<void(JsonWriter&)>& more) {
  records_.archive.check_stop();
  nodes_.object({}, [&] {
    if (is_too_large()) {
      truncated = true;
      return identify(nodes_, message);
    }
    describe(nodes_, records_, message);
    more(nodes_);
  });
  ++written_;
}

void Graph::finish(JsonWriter& out) const {
  out.items("nodes", nodes_);
  out.items("edges", edges_);
  out.flag("truncated", truncated);
}

}  // namespace sealbus::audit
