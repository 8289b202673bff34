#pragma once

#include <functional>
#include <istream>
#include <nlohmann/json.hpp>

#include "audit/report.hpp"
#include "audit/request.hpp"
#include "identity/key_file.hpp"

// A trace with the signed bytes of its messages, one JSON object a line. docs/verify.md has the format.
namespace sealbus::audit {

/// The verb `evidence`: the signed bytes of as many of the `ids` as fit an answer.
std::string list_evidence(Archive& archive, const Request& request);

/// Writes a bundle of the answer to `trace`, and signs it with the operator's key. `ask` runs `evidence`.
void write_bundle(nlohmann::json trace, bool with_payloads, const identity::KeyFile& key, Time now,
                  const std::function<nlohmann::json(const nlohmann::json& arguments)>& ask,
                  const std::function<void(std::string_view)>& write);

struct Proven {
  identity::BusCard card;
  Time exported;
  nlohmann::json trace;
  /// Messages whose senders' signatures verify, those of them that come with their payloads, and the nodes
  /// that have only the operator's word.
  std::size_t messages = 0;
  std::size_t payloads = 0;
  std::size_t unsigned_nodes = 0;
  /// Edges that the later message's sender signed, and the others.
  std::size_t declared_edges = 0;
  std::size_t inferred_edges = 0;
  /// The operator who signed the bundle.
  std::string exporter;
};

/// Throws `not_verified` unless every signature holds under the card, and the trace says of each message what
/// its sender signed.
Proven verify_bundle(std::istream& bundle, const identity::BusCard& card);

}  // namespace sealbus::audit
