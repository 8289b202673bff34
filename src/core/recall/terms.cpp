#include "core/recall/terms.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "lineage/source.hpp"
#include "state/keyring.hpp"

namespace sealbus::core {
namespace {

using nlohmann::json;

[[noreturn]] void refuse(std::string reason, std::string remedy = "See docs/recall.md.") {
  throw Error(code::invalid_input(std::move(reason), std::move(remedy)));
}

std::string text_of(const json& arguments, const char* name) {
  if (!arguments[name].is_string()) refuse(fmt::format("`{}` must be a string.", name));
  return arguments[name];
}

fb::RecallOpenedT terms_for_message(state::State& state, const json& arguments) {
  const auto text = text_of(arguments, "id");
  const auto message = state.log.message(parse_id(text).value_or(Id::none));
  if (!message) {
    throw Error(code::not_found(fmt::format("No message has the id {}.", printable(text)),
                                "Give an id from a trace, an alert or a receipt on this bus."));
  }
  if (state.log.horizon.is_trimmed(message->id())) throw Error(state::trimmed(message->id()));
  if (const Type type = message->header().type(); type == Type::control || type == Type::notice) {
    refuse(fmt::format("Message {} is of type {}, which no model writes.", text, to_string(type)),
           "Recall the input that `sealbus trace` leads to.");
  }
  return {.what = fb::Recalled::message, .message = raw(message->id())};
}

fb::RecallOpenedT terms_for_source(const json& arguments) {
  const auto match = arguments.contains("match") ? text_of(arguments, "match") : "exact";
  fb::RecallOpenedT terms{.what = fb::Recalled::source, .source = text_of(arguments, "source")};
  if (match == "prefix") {
    terms.what = fb::Recalled::prefix;
  } else if (match == "domain") {
    terms.what = fb::Recalled::domain;
  } else if (match != "exact") {
    refuse("`match` must be exact, prefix or domain.");
  }
  terms.pattern = lineage::Source::pattern(terms.what, terms.source).or_throw();
  return terms;
}

fb::RecallOpenedT terms_for_key(state::State& state, const json& arguments) {
  const auto text = text_of(arguments, "key");
  const auto id = identity::parse_key_id(text);
  const auto* key = id ? state.views.keys.find(*id) : nullptr;
  if (key == nullptr) {
    throw Error(
        code::not_found(fmt::format("No key has the id {}.", printable(text)), "See `sealbus key list`."));
  }
  if (state::kind_of(state, *state.views.agents.find(key->certificate->name)) != fb::KeyKind::agent) {
    refuse("That is an operator's key or a token, which signs no messages for agents.",
           "If it has leaked, see docs/operations.md.");
  }
  fb::RecallOpenedT terms{.what = fb::Recalled::key, .key = static_cast<std::uint64_t>(*id)};
  if (!arguments.contains("since_ms")) return terms;
  if (!arguments["since_ms"].is_number_unsigned() || arguments["since_ms"] > INT64_MAX)
    refuse("`since_ms` must be a whole number of milliseconds since 1970.");
  terms.since = arguments["since_ms"];
  return terms;
}

}  // namespace

fb::RecallOpenedT read_recall_terms(state::State& state, const json& arguments) {
  if (arguments.count("id") + arguments.count("source") + arguments.count("key") != 1) {
    refuse("A recall names exactly one of a message, a source and a key.");
  }
  if (arguments.contains("match") && !arguments.contains("source")) refuse("`match` goes with a source.");
  if (arguments.contains("since_ms") && !arguments.contains("key")) refuse("`since` goes with a key.");
  if (arguments.contains("id")) return terms_for_message(state, arguments);
  return arguments.contains("key") ? terms_for_key(state, arguments) : terms_for_source(arguments);
}

const fb::RecallT& known_recall(state::State& state, Id recall) {
  const auto* row = state.views.recalls.find(recall);
  if (row != nullptr) return *row;
  throw Error(
      code::not_found(fmt::format("No recall has the id {}.", raw(recall)), "See `sealbus recall list`."));
}

}  // namespace sealbus::core
