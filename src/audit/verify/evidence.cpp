#include "audit/json_writer.hpp"
#include "audit/keys.hpp"
#include "audit/verify/bundle.hpp"

namespace sealbus::audit {
namespace {

constexpr std::size_t answer_bytes = 8 * limits::mib;

void write_message(JsonWriter& out, state::State& state, const state::Logged& message, bool with_payload) {
  const auto& tree = *message.tree;
  const auto& seal = tree.seal();
  out.text("id", message.id());
  out.number("time_ms", raw(tree.time()));
  out.text("sender", seal.sender);
  out.text("key", to_string(seal.key));
  if (const auto* key = state.views.keys.find(seal.key))
    out.value("certificate", certificate_json(state, *key));
  out.number("stream", raw(seal.stream));
  out.number("first_counter", seal.first_counter);
  out.number("count", seal.count);
  out.text("signature", identity::to_hex(seal.signature));
  out.array("proof", [&] {
    for (const auto& digest : tree.proof({&message.leaf, 1})) out.text({}, identity::to_hex(digest));
  });
  out.text("header", identity::to_base64(tree.headers()[message.leaf]));

  const auto bodies = state.log.bodies(tree);
  const auto body = bodies.column()[message.leaf];
  if (state.log.horizon.is_erased(message.id())) {
    out.text("payload_digest", identity::to_hex(state.log.horizon.remains(tree.id()).at(message.leaf)));
  } else if (with_payload) {
    out.text("body", identity::to_base64(body));
  } else {
    out.text("payload_digest", identity::to_hex(wire::payload_digest(body)));
  }
}

}  // namespace

std::string list_evidence(Archive& archive, const Request& request) {
  auto& log = archive.state.log;
  const auto ids = request.ids("ids");
  const bool with_payloads = request.flag("payloads");
  std::size_t done = 0;
  JsonWriter out;
  out.object({}, [&] {
    out.array("messages", [&] {
      for (; done < ids.size() && out.size() < answer_bytes; ++done) {
        const auto message = log.horizon.is_trimmed(ids[done]) ? std::nullopt : log.message(ids[done]);
        if (message) out.object({}, [&] { write_message(out, archive.state, *message, with_payloads); });
      }
    });
    out.number("done", done);
    const auto id = request.has("signer") ? identity::parse_key_id(request.text("signer")) : std::nullopt;
    if (const auto* signer = id ? archive.state.views.keys.find(*id) : nullptr) {
      const auto* successions = archive.state.views.successions.find();
      out.value("signer", certificate_json(archive.state, *signer));
      out.value("successions", successions != nullptr ? successions->texts : std::vector<std::string>());
    }
  });
  return out.take();
}

}  // namespace sealbus::audit
