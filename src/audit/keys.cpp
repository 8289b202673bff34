#include "audit/keys.hpp"

#include <algorithm>

#include "audit/verify/fields.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "state/keyring.hpp"

namespace sealbus::audit {
namespace {

using nlohmann::json;

/// Lists the keys of one kind, with what `describe` adds.
json keys_of_kind(Archive& archive, fb::KeyKind kind,
                  const std::function<void(const fb::KeyT&, json&)>& describe) {
  auto rows = json::array();
  archive.state.views.agents.scan([&](std::string_view /*name*/, const fb::AgentT& holder) {
    if (!holder.role.empty()) return;
    for (const auto id : holder.keys) {
      const auto& key = *archive.state.views.keys.find(id);
      if (key.certificate->kind != kind) continue;
      rows.push_back({{"id", to_string(identity::KeyId{id})},
                      {"state", state::to_string(state::key_state(archive.state, key, archive.now))},
                      {"added", format_time(time_at(key.added))},
                      {"expires", key.expires == 0 ? json() : json(format_time(time_at(key.expires)))}});
      describe(key, rows.back());
    }
  });
  return rows;
}

}  // namespace

std::string list_tokens(Archive& archive, const Request& /*request*/) {
  const auto describe = [&](const fb::KeyT& key, json& row) {
    const auto& name = key.certificate->name;
    const auto* issuer = archive.state.views.keys.find(key.issuer);
    if (row["state"] == "valid" && key.issued >= key.count) row["state"] = "spent";
    row.update({{"prefix", name.substr(0, name.rfind(identity::token_suffix))},
                {"role", key.role},
                {"count", key.count},
                {"used", key.issued},
                {"renew", key.lifetime == 0 ? json() : json(format_duration(Duration(key.lifetime)))},
                {"by", issuer != nullptr ? issuer->certificate->name : std::string(operator_name)}});
  };
  return json{{"tokens", keys_of_kind(archive, fb::KeyKind::token, describe)}}.dump();
}

std::string list_operators(Archive& archive, const Request& /*request*/) {
  const auto describe = [](const fb::KeyT& key, json& row) {
    row.update({{"name", key.certificate->name}, {"grants", identity::names_of(key.certificate->grants)}});
  };
  return json{{"operators", keys_of_kind(archive, fb::KeyKind::named_operator, describe)}}.dump();
}

std::string list_certificates(Archive& archive, const Request& request) {
  auto& state = archive.state;
  const auto after = request.has("after") ? request.text("after") : std::string();
  auto rows = json::array();
  state.views.agents.scan([&](std::string_view row_key, const fb::AgentT& holder) {
    const auto name = state::name_at(row_key, 1);
    if (name <= after || name == operator_name || rows.size() >= limits::listed_certificates) return;
    for (const auto id : holder.keys) {
      const auto& key = *state.views.keys.find(id);
      if (key.revoked || key.certificate->kind == fb::KeyKind::renewal) continue;
      rows.push_back({{"added_ms", key.added}, {"certificate", certificate_json(state, key)}});
    }
  });
  return json{{"keys", std::move(rows)}}.dump();
}

json certificate_json(const identity::Certificate& certificate) {
  json object{{"name", certificate.name},
              {"kind", fb::EnumNameKeyKind(static_cast<fb::KeyKind>(certificate.kind))},
              {"public_key", certificate.key.hex()},
              {"expires_ms", raw(certificate.expires)},
              {"signature", identity::to_hex(certificate.signature)}};
  if (certificate.grants != 0) object["grants"] = certificate.grants;
  if (certificate.issuer) object["issuer"] = certificate_json(*certificate.issuer);
  return object;
}

json certificate_json(state::State& state, const fb::KeyT& key) {
  return certificate_json(wire::unpack(state::chain_of(state, key)).value());
}

identity::Certificate certificate_in(const json& object) {
  std::optional<identity::Certificate::Kind> kind;
  for (const auto known : fb::EnumValuesKeyKind()) {
    if (object.at("kind") == fb::EnumNameKeyKind(known))
      kind = static_cast<identity::Certificate::Kind>(known);
  }
  return {object.at("name"),
          required(identity::PublicKey::parse(object.at("public_key").get<std::string>())),
          time_at(object.at("expires_ms")),
          bytes_in<identity::Signature>(object.at("signature")),
          required(kind),
          object.value("grants", identity::Grants{}),
          object.contains("issuer")
              ? std::make_shared<const identity::Certificate>(certificate_in(object["issuer"]))
              : nullptr};
}

}  // namespace sealbus::audit
