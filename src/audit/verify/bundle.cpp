#include "audit/verify/bundle.hpp"

#include <fmt/format.h>

#include <map>

#include "audit/keys.hpp"
#include "audit/trace/describe.hpp"
#include "audit/verify/fields.hpp"
#include "audit/verify/signers.hpp"
#include "base/names.hpp"

namespace sealbus::audit {
namespace {

using nlohmann::json;

constexpr int bundle_format = 1;
constexpr std::size_t ids_per_request = 2000;

/// What the operator signs: each line is linked to those before it, as the log's entries are.
class LinkedLines {
 public:
  void add(std::string_view line) { link_ = wire::link_digest(link_, Id{++count_}, wire::fingerprint(line)); }

  [[nodiscard]] std::string signed_bytes(const identity::BusId& bus) const {
    return fmt::format("sealbus1 bundle {}{}", wire::text_of(bus), wire::text_of(link_));
  }

 private:
  Digest link_{};
  std::uint64_t count_ = 0;
};

[[noreturn]] void refuse_bundle(std::string_view why) {
  throw Error(code::not_verified(fmt::format("The bundle does not verify: {}.", why),
                                 "Rely on none of it. Ask the bus's operator for it again."));
}

class Reader {
 public:
  Reader(const json& head, const identity::BusCard& card)
      : signers_(card, identity::parse_successions(head.at("successions"))),
        signer_(certificate_in(head.at("signer"))),
        proven_{card, time_at(head.at("time_ms")), head.at("trace")} {
    proven_.exporter = signer_.name;
    if (bytes_in<identity::BusId>(head.at("bus")) != card.id)
      refuse_bundle("it is of another bus than the card");
    for (const auto& node : proven_.trace.at("nodes")) nodes_[id_in(node.at("id"))] = &node;
  }

  void read_message(const json& line) {
    const Id id = id_in(line.at("id"));
    const wire::Seal seal{line.at("sender"),
                          key_in(line.at("key")),
                          Id{line.at("stream").get<std::uint64_t>()},
                          line.at("first_counter"),
                          line.at("count"),
                          bytes_in<identity::Signature>(line.at("signature"))};
    const wire::Buffer header(required(identity::from_base64(line.at("header").get<std::string>())));
    const auto body = required(identity::from_base64(line.value("body", "")));
    const bool has_body = line.contains("body");
    if (wire::Header::check(header.bytes()) || seal.count > limits::tree_leaves ||
        (has_body && body.size() < wire::salt_bytes) || !nodes_.contains(id) || signed_.contains(id)) {
      refuse_bundle(fmt::format("message {} is malformed, repeated or not in the trace", raw(id)));
    }
    const auto leaf = state::leaf_of(id);
    const auto payload = has_body ? wire::payload_digest(body) : bytes_in<Digest>(line.at("payload_digest"));
    const auto digest = wire::message_digest(seal.stream, seal.first_counter + leaf, header.bytes(), payload);
    check_signature(line, seal, digest);
    check_node(id, seal.sender, wire::Header(header.bytes()),
               has_body ? std::optional(wire::payload_of(body)) : std::nullopt);
    signed_[id] = {digest, header};
    proven_.payloads += has_body ? 1 : 0;
  }

  Proven finish(const json& last, const LinkedLines& lines) {
    if (!signers_.may_export(signer_) || !signers_.learn(signer_))
      refuse_bundle("it is signed by a key that is retired, or is no operator's with the grant trace");
    const auto fault = signers_.fault(signer_.name, key_in(last.at("key")), proven_.exported,
                                      lines.signed_bytes(signers_.bus()),
                                      bytes_in<identity::Signature>(last.at("signature")));
    if (!fault.empty()) refuse_bundle(fault);
    for (const auto& edge : proven_.trace.at("edges")) {
      ++(is_signed(edge) ? proven_.declared_edges : proven_.inferred_edges);
    }
    proven_.messages = signed_.size();
    proven_.unsigned_nodes = nodes_.size() - signed_.size();
    return std::move(proven_);
  }

 private:
  struct Signed {
    Digest digest{};
    wire::Buffer header;
  };

  void check_signature(const json& line, const wire::Seal& seal, const Digest& digest) {
    const Id id = id_in(line.at("id"));
    if (line.contains("certificate")) signers_.learn(certificate_in(line["certificate"]));
    std::vector<Digest> proof;
    for (const auto& hash : line.at("proof")) proof.push_back(bytes_in<Digest>(hash));
    const auto leaf = state::leaf_of(id);
    const auto root = wire::root_from_proof(seal.count, {&leaf, 1}, {&digest, 1}, proof);
    const auto fault =
        root ? signers_.fault(seal, *root, time_at(line.at("time_ms"))) : "its proof does not fit";
    if (!fault.empty()) refuse_bundle(fmt::format("in message {}, {}", raw(id), fault));
  }

  /// The trace is what a reader sees, so it must not put other words into a sender's mouth.
  void check_node(Id id, std::string_view sender, const wire::Header& header,
                  std::optional<std::string_view> payload) const {
    JsonWriter out;
    out.object({}, [&] {
      identify(out, id, sender, header);
      describe_claims(out, header);
      out.text_if_any("stated_reason", header.reason());
      out.text_if_any("source", header.source());
      if (payload) describe_payload(out, *payload, header.type());
    });
    auto expected = json::parse(out.take());
    const auto& node = *nodes_.at(id);
    // Only the broker knows the size of a payload that is left out, and a result's source.
    if (!payload) expected["size"] = node.value("size", json());
    if (header.type() == Type::tool_result) expected["source"] = node.value("source", json());
    for (const auto* name : {"sender", "type", "topic", "tool", "verb", "parents", "attachments", "payload",
                             "payload_base64", "source", "stated_reason", "size"}) {
      if (node.contains(name) && node[name] != expected[name]) {
        refuse_bundle(
            fmt::format("the trace gives message {} another `{}` than its sender signed", raw(id), name));
      }
    }
  }

  [[nodiscard]] bool is_signed(const json& edge) const {
    const auto& kind = edge.at("kind");
    const auto earlier = signed_.find(id_in(edge.at("from")));
    const auto later = signed_.find(id_in(edge.at("to")));
    if ((kind != "parent" && kind != "attachment") || earlier == signed_.end() || later == signed_.end())
      return false;
    const wire::Header header(later->second.header.bytes());
    for (const auto& binding : kind == "parent" ? header.parents() : header.attachments()) {
      if (Id{binding.id()} == earlier->first && wire::digest_of(binding.digest()) == earlier->second.digest)
        return true;
    }
    refuse_bundle(fmt::format("message {} does not name message {} as the trace says", raw(later->first),
                              raw(earlier->first)));
  }

  Signers signers_;
  identity::Certificate signer_;
  Proven proven_;
  std::map<Id, const json*> nodes_;
  std::map<Id, Signed> signed_;
};

}  // namespace

void write_bundle(json trace, bool with_payloads, const identity::KeyFile& key, Time now,
                  const std::function<json(const json&)>& ask,
                  const std::function<void(std::string_view)>& write) {
  std::vector<std::string> ids;
  for (auto& node : trace.at("nodes")) {
    ids.push_back(node.at("id"));
    if (with_payloads) continue;
    for (const auto* quote : {"payload", "payload_base64", "matches", "excerpt", "redirects"})
      node.erase(quote);
  }
  LinkedLines lines;
  const auto add = [&](const json& object) {
    const auto line = object.dump();
    lines.add(line);
    write(line + '\n');
  };
  const auto credentials = ask({{"ids", json::array()}, {"signer", to_string(key.key.id())}});
  add({{"bundle", bundle_format},
       {"signer", credentials.at("signer")},
       {"successions", credentials.at("successions")},
       {"bus", identity::to_hex(key.bus.id)},
       {"time_ms", raw(now)},
       {"trace", std::move(trace)}});
  for (std::span<const std::string> rest = ids; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), ids_per_request));
    const auto answer = ask({{"ids", std::vector(some.begin(), some.end())}, {"payloads", with_payloads}});
    for (const auto& message : answer.at("messages")) add(message);
    rest = rest.subspan(answer.at("done"));
  }
  add({{"key", to_string(key.key.id())},
       {"signature", identity::to_hex(key.key.sign(lines.signed_bytes(key.bus.id)))}});
}

Proven verify_bundle(std::istream& bundle, const identity::BusCard& card) {
  LinkedLines lines;
  std::optional<Reader> reader;
  std::size_t number = 1;
  // Copying a value takes stack for each level, and the file is a stranger's.
  const auto shallow = [](int depth, json::parse_event_t /*event*/, json& /*value*/) {
    if (depth > static_cast<int>(limits::json_depth)) refuse_bundle("it nests too deeply");
    return true;
  };
  try {
    for (std::string text; next_line(bundle, text); ++number) {
      const auto line = json::parse(text, shallow);
      if (!reader) {
        if (line.at("bundle") != bundle_format) {
          throw Error(code::unsupported_version("The bundle has a newer format.", "Upgrade Sealbus."));
        }
        reader.emplace(line, card);
      } else if (line.contains("id")) {
        reader->read_message(line);
      } else {
        if (std::string more; next_line(bundle, more))
          refuse_bundle("something follows the operator's signature");
        return reader->finish(line, lines);
      }
      lines.add(text);
    }
  } catch (const json::exception&) {
    refuse_bundle(fmt::format("line {} is not what a bundle has there", number));
  }
  refuse_bundle("it ends before the operator's signature");
}

}  // namespace sealbus::audit
