#include "audit/trace/describe.hpp"

#include "audit/preview.hpp"
#include "identity/keys.hpp"
#include "state/provenance.hpp"

namespace sealbus::audit {
namespace {

using state::Logged;
using state::Verdict;

constexpr std::size_t preview_bytes = 160;
constexpr std::size_t arguments_preview_bytes = 1024;
constexpr std::size_t listed_redirects = 32;

/// A string member of a control message or a notice, or nothing.
std::string member_of(Records& records, const Logged& message, const char* name) {
  const auto bodies = records.state.log.bodies(*message.tree);
  const auto json = nlohmann::json::parse(bodies.payload(message.leaf), nullptr, false);
  return json.contains(name) && json[name].is_string() ? json[name].get<std::string>() : std::string();
}

void describe_tags(JsonWriter& out, const Logged& message) {
  const auto& ruling = message.ruling();
  const auto tags = ruling.all_tags();
  out.list("taint", tags);
  out.list_if_any("carried", ruling.carried.without(ruling.taint));
  out.list_if_any("shed", ruling.shed);

  std::vector<std::pair<std::string_view, state::Provenance::Way>> introduced;
  for (const auto& tag : tags) {
    const auto ways = state::introductions(message, tag);
    if (!ways.empty()) introduced.emplace_back(tag, ways.front().way);
  }
  if (introduced.empty()) return;
  // A tag is a name, so it needs no escaping as a key.
  out.object("introduces", [&] {
    for (const auto& [tag, way] : introduced) out.text(tag, to_string(way));
  });
}

/// Approvals and redirects are control messages that name the command as their parent.
void describe_orders(JsonWriter& out, Records& records, Id command) {
  JsonWriter redirects;
  std::size_t count = 0;
  for (const Id id : records.children(command)) {
    const auto order = records.message(id);
    if (order.header().type() != Type::control) continue;
    const auto verb = order.header().subject();
    const auto& ruling = order.ruling();
    if ((verb == "approve" || verb == "reject") && ruling.verdict == Verdict::allowed) {
      out.object("approval", [&] {
        out.text("id", id);
        out.text("approver", order.sender());
        out.flag("approved", verb == "approve");
        out.text("time", format_time(order.tree->time()));
      });
    } else if (verb == "redirect" && count++ < listed_redirects) {
      redirects.object({}, [&] {
        redirects.text("id", id);
        redirects.text("url", preview(member_of(records, order, "url"), arguments_preview_bytes));
        redirects.text("verdict", fb::EnumNameVerdict(ruling.verdict));
        redirects.text_if_any("code", ruling.why.code);
      });
    }
  }
  if (count > 0) out.items("redirects", redirects);
}

/// A session's id is that of the order that opened it.
void describe_session(JsonWriter& out, Records& records, Id id) {
  const auto* session = records.state.views.sessions.find(id);
  if (session == nullptr) return;
  const Time expires = time_at(session->expires);
  const bool expired = identity::has_passed(expires, records.archive.now);
  out.object("opens_session", [&] {
    out.text("state", session->closed ? "closed" : (expired ? "expired" : "open"));
    out.text("expires", format_time(expires));
    out.text_if_any("parent", Id{session->parent});
    out.number("commands", session->commands);
    out.array("agents", [&] {
      records.state.views.members.scan(
          [&](std::string_view key, const fb::MembershipT& /*row*/) {
            out.text({}, state::name_at(key, 1 + sizeof(Id)));
          },
          id);
    });
  });
}

void describe_trimmed(JsonWriter& out, Id id) {
  out.text("id", id);
  out.text("type", "trimmed");
  out.list("taint", Tags());
  out.list("parents", Tags());
}

}  // namespace

std::vector<Id> ids_of(std::span<const fb::Binding> bindings) {
  std::vector<Id> ids;
  for (const auto& binding : bindings) ids.push_back(Id{binding.id()});
  return ids;
}

void describe_denial(JsonWriter& out, const Denial& why) {
  out.text_if_any("code", why.code);
  out.text_if_any("reason", why.reason);
  out.text_if_any("rule", why.rule);
}

void describe_fate(JsonWriter& out, Records& records, Id command) {
  const auto* call = records.state.views.calls.find(command);
  if (call == nullptr) return;
  out.text("outcome", outcome_of(records, *call));
  out.text_if_any("answer", Id{call->answer});
  if (call->answer != 0) out.text("ended", format_time(records.message(Id{call->answer}).tree->time()));
  if (call->dispatch) out.text("executor", call->dispatch->executor);
  describe_orders(out, records, command);
}

std::string_view subject_key(Type type) {
  if (type == Type::control) return "verb";
  return type == Type::system_command || type == Type::tool_result ? "tool" : "topic";
}

std::string outcome_of(Records& records, const fb::CallT& call) {
  if (call.stage != fb::Stage::answered) return fb::EnumNameStage(call.stage);
  const auto answer = records.message(Id{call.answer});
  if (!call.has_result) {
    return records.state.log.horizon.is_erased(answer.id()) ? "no_result"
                                                            : member_of(records, answer, "code");
  }
  return answer.header().failed() ? "failed" : "succeeded";
}

void describe_payload(JsonWriter& out, std::string_view payload, Type type) {
  out.number("size", payload.size());
  if (is_utf8(payload)) {
    out.text("payload",
             preview(payload, type == Type::system_command ? arguments_preview_bytes : preview_bytes));
  } else {
    out.text("payload_base64", identity::to_base64(payload.substr(0, preview_bytes)));
  }
}

void describe_claims(JsonWriter& out, const wire::Header& header) {
  out.list("parents", ids_of(header.parents()));
  out.list_if_any("attachments", ids_of(header.attachments()));
}

void identify(JsonWriter& out, const Logged& message) {
  identify(out, message.id(), message.sender(), message.header());
}

void identify(JsonWriter& out, Id id, std::string_view sender, const wire::Header& header) {
  out.text("id", id);
  out.text("sender", sender);
  out.text("type", to_string(header.type()));
  out.text_if_any(subject_key(header.type()), header.subject());
}

void describe(JsonWriter& out, Records& records, const Logged& message) {
  const auto header = message.header();
  const auto& ruling = message.ruling();
  if (records.state.log.horizon.is_trimmed(message.id())) return describe_trimmed(out, message.id());
  identify(out, message);
  out.text("time", format_time(message.tree->time()));
  out.text("verdict", fb::EnumNameVerdict(ruling.verdict));
  describe_denial(out, ruling.why);
  describe_tags(out, message);
  describe_claims(out, header);
  out.text_if_any("source", message.source());
  out.text_if_any("session", ruling.session);
  out.text_if_any("repeats", ruling.joined);
  out.text_if_any("stated_reason", header.reason());
  out.text_if_any("traceparent", header.traceparent());
  if (records.state.log.horizon.is_erased(message.id())) {
    out.number("size", message.tree->payload_sizes()[message.leaf]);
    out.flag("erased", true);
  } else {
    describe_payload(out, records.state.log.bodies(*message.tree).payload(message.leaf), header.type());
  }
  if (header.type() == Type::system_command) describe_fate(out, records, message.id());
  if (header.type() == Type::control) describe_session(out, records, message.id());
}

void describe(JsonWriter& out, Id id, Time time, const fb::Refused& refused) {
  out.text("id", id);
  out.text("sender", wire::view(refused.agent()));
  out.text("type", "refusal");
  out.text("time", format_time(time));
  out.text("verdict", "denied");
  describe_denial(out, wire::unpack(refused.denial()));
  out.list("taint", Tags());
  out.list("parents", Tags());
  out.text("key", to_string(identity::KeyId{refused.key()}));
  if (refused.unrecorded() > 0) out.number("unrecorded", refused.unrecorded());
}

}  // namespace sealbus::audit
