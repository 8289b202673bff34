#include "mcp/protocol/rpc.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/limits.hpp"

namespace sealbus::mcp {
namespace {

constexpr std::string_view replacement = "\\ufffd";

/// Which half of a surrogate pair is escaped at the start of the text: 1, 2, or 0 for neither.
int surrogate_half(std::string_view text) {
  if (text.size() < replacement.size() || !text.starts_with("\\u")) return 0;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + replacement.size(), unit, 16);
  return unit >= 0xd800 && unit < 0xe000 ? 1 + static_cast<int>(unit >= 0xdc00) : 0;
}

/// One pass before the parser, which bounds neither depth nor memory and takes a NUL for the end.
bool prepare(std::string& text) {
  std::size_t depth = 0;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\0') return false;
    if (c == '"') in_string = !in_string;
    if (c == '\\') {
      const auto rest = std::string_view(text).substr(at);
      const int half = surrogate_half(rest);
      const bool is_pair = half == 1 && surrogate_half(rest.substr(replacement.size())) == 2;
      if (half != 0 && !is_pair) text.replace(at, replacement.size(), replacement);
      at += is_pair ? replacement.size() + 1 : 1;
    }
    if (in_string) continue;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c == ',' || c == '[' || c == '{') ++values;
    if (depth > limits::mcp_depth || values > limits::mcp_values) return false;
  }
  return true;
}

/// Calls `visit` with the named member if there is one. Throws if any key comes twice.
template <typename Visit>
void with_object(simdjson::ondemand::object object, std::string_view name, Visit visit) {
  std::set<std::string, std::less<>> keys;
  for (simdjson::ondemand::field field : object) {
    const std::string_view key = field.unescaped_key();
    if (!keys.emplace(key).second) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    if (key == name && !field.value().is_null()) visit(field.value().get_object().value());
  }
}

}  // namespace

bool is_legacy_version(const json& version) {
  return std::ranges::any_of(legacy_versions, [&](const char* known) { return version == known; });
}

json implementation() { return {{"name", "sealbus"}, {"version", SEALBUS_VERSION}}; }

json result_for(const json& id, json result) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

json error_for(const json& id, Fault fault, std::string_view message) {
  return {
      {"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", static_cast<int>(fault)}, {"message", message}}}};
}

json parse(std::string_view text) {
  std::string prepared(text);
  if (!prepare(prepared)) return json::value_t::discarded;
  return json::parse(prepared, nullptr, /*allow_exceptions=*/false);
}

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

const json& member(const json& object, std::string_view name) {
  static const json absent;
  const auto found = object.find(name);
  return found != object.end() ? *found : absent;
}

std::string_view text_in(const json& object, std::string_view name) {
  const auto& value = member(object, name);
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

std::optional<std::string> arguments_as_sent(std::string_view request) {
  using simdjson::ondemand::object;
  simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(request);
  std::string arguments = "{}";
  try {
    simdjson::ondemand::document document = parser.iterate(padded);
    with_object(document.get_object(), "params", [&](object params) {
      with_object(params, "arguments", [&](object found) {
        const std::string_view raw = found.raw_json();
        // It runs on to the next token.
        arguments = raw.substr(0, raw.rfind('}') + 1);
      });
    });
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
  return arguments;
}

}  // namespace sealbus::mcp
