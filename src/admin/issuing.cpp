// How an operator issues keys.
#include <fmt/format.h>
#include <sys/stat.h>

#include "admin/operator.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "identity/key_editor.hpp"

namespace sealbus::admin {
namespace {

namespace fs = std::filesystem;
using Kind = identity::Certificate::Kind;

/// Waits for a client that is renewing the file, whose result would otherwise take the new key's place.
void install(const fs::path& pending, const fs::path& path) {
  std::optional<identity::KeyEditor> editor;
  try {
    editor.emplace(identity::KeyEditor::open(path)).discard();
  } catch (const Error&) {
    // There is no such file, or none that a client could renew.
  }
  replace_file(pending, path);
}

std::optional<identity::KeyId> key_in(const fs::path& path) {
  try {
    return identity::load_key_file(path).key.id();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void Operator::require_no_file(const std::string& name, const KeyOptions& options,
                               std::string_view advice) const {
  require_agent_name(name);
  if (options.public_key || !fs::exists(bus_.key_file(name))) return;
  throw Error(code::already_exists(
      fmt::format("There is already a key file {}.", printable(bus_.key_file(name).string())),
      fmt::format("{} To enrol a key from `sealbus key new`, pass --public.", advice)));
}

IssuedKey Operator::add_agent(const std::string& name, const std::string& role, const KeyOptions& options) {
  require_no_file(name, options,
                  fmt::format("If the agent exists, `sealbus key rotate {}` gives it a new key.", name));
  return issue("agent.add", {.name = name}, {{"role", role}}, options);
}

IssuedKey Operator::rotate_key(const std::string& name, Duration grace, const KeyOptions& options) {
  require_agent_name(name);
  return issue("key.rotate", {.name = name}, {{"grace_ms", grace.count()}}, options);
}

void Operator::remove_agent(const std::string& name) {
  ask("agent.remove", {{"name", name}});
  fs::remove(bus_.key_file(name));
}

void Operator::rotate_fleet(const std::string& role, Duration grace, bool files) {
  nlohmann::json arguments{{"grace_ms", grace.count()}};
  if (!role.empty()) arguments["role"] = role;
  ask("fleet.rotate", arguments);
  if (!files) return;
  const auto status = ask("key.status");
  for (const auto& agent : status.at("behind")) {
    const std::string name = agent.at("name");
    if (agent.at("lacks").at(0) != "new key" || (!role.empty() && agent.at("role") != role) || !is_name(name))
      continue;
    const auto key = key_in(bus_.key_file(name));
    if (!key || agent.at("key") != to_string(*key)) continue;
    // A key that was to end must not become one that does not.
    const Time expires = identity::load_key_file(bus_.key_file(name)).expires;
    rotate_key(name, grace,
               {.ttl = expires == identity::never ? std::nullopt : std::optional(expires - wall_clock())});
  }
}

identity::KeyFile Operator::add_token(const TokenOptions& options) {
  const auto& prefix = options.prefix.empty() ? options.role : options.prefix;
  identity::KeyFile token{identity::token_name(prefix), identity::SecretKey::generate(), card(),
                          wall_clock() + options.ttl};
  nlohmann::json arguments{{"prefix", prefix},
                           {"role", options.role},
                           {"count", options.count},
                           {"lifetime_ms", options.renew.count()}};
  certify({.name = token.name, .key = token.key.public_key(), .expires = token.expires, .kind = Kind::token},
          arguments);
  arguments["successions"] = token.bus.successions.size();
  ask("token.add", arguments);
  return token;
}

IssuedKey Operator::add_operator(const std::string& name, identity::Grants grants,
                                 const KeyOptions& options) {
  require_no_file(name, options, fmt::format("`sealbus operator remove {}` deletes an operator's.", name));
  return issue("operator.add", {.name = name, .kind = Kind::named_operator, .grants = grants},
               {{"grants", grants}}, options);
}

void Operator::remove_operator(const std::string& name, bool with_issued) {
  ask("operator.remove", {{"name", name}, {"issued", with_issued}});
  fs::remove(bus_.key_file(name));
}

void Operator::certify(identity::Certificate certificate, nlohmann::json& arguments) const {
  certificate.sign(key_.bus.id, key_.key);
  arguments.update({{"public_key", certificate.key.hex()},
                    {"expires_ms", raw(certificate.expires)},
                    {"signature", identity::to_hex(certificate.signature)}});
}

IssuedKey Operator::issue(std::string_view verb, identity::Certificate certificate, nlohmann::json arguments,
                          const KeyOptions& options) {
  const auto secret = identity::SecretKey::generate();
  certificate.key = options.public_key.value_or(secret.public_key());
  certificate.expires = options.ttl ? wall_clock() + *options.ttl : identity::never;
  arguments["name"] = certificate.name;
  if (options.renew) arguments["lifetime_ms"] = options.renew->count();
  certify(certificate, arguments);
  IssuedKey issued{certificate.key.id(), certificate.expires};
  if (options.public_key) {
    ask(verb, arguments);
    return issued;
  }

  // The secret is on disk before the broker hears of it, and takes the old one's place only afterwards.
  if (::mkdir(bus_.keys().c_str(), 0700) != 0 && errno != EEXIST) throw_io_error("create", bus_.keys());
  issued.file = bus_.key_file(certificate.name);
  arguments["successions"] = key_.bus.successions.size();
  const auto pending = fs::path(issued.file) += fmt::format(".{}.new", to_string(issued.id));
  identity::save_key_file(pending, {certificate.name, secret, card(), issued.expires});
  try {
    ask(verb, arguments);
  } catch (const Error& error) {
    // After a timeout the broker may have the key, so its secret stays.
    if (error.kind() != ErrorKind::timed_out) fs::remove(pending);
    throw;
  }
  install(pending, issued.file);
  return issued;
}

}  // namespace sealbus::admin
