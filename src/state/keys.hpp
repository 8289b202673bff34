#pragma once

#include <endian.h>

#include <cstring>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "base/limits.hpp"
#include "identity/keys.hpp"

namespace sealbus::state {

/// Log entry n has the id 1000 n, and a tree's leaves follow it. So an id finds its entry without an index.
inline constexpr std::uint64_t ids_per_entry = 1000;
static_assert(ids_per_entry >= limits::tree_leaves);

constexpr std::uint16_t leaf_of(Id id) { return raw(id) % ids_per_entry; }
constexpr Id entry_of(Id id) { return Id{raw(id) - leaf_of(id)}; }
constexpr Id entry_after(Id id) { return Id{raw(entry_of(id)) + ids_per_entry}; }

/// The first byte of a view's keys, and what follows it. These are on disk: never change one.
enum class View : char {
  quoted = '1',        // message, entry that quotes it
  quotes = '2',        // entry, offset
  checkpoints = '3',   // entry
  horizon = '4',       //
  remains = '5',       // tree
  agents = 'a',        // name
  alerts = 'A',        // id
  open_alerts = 'O',   // what makes two alerts the same
  profiles = 'B',      // 'a' and an agent, or 'r' and a role
  trust = 'T',         // agent
  counted = '#',       // stream, first counter
  disk_shares = '%',   // agent, or nothing
  opened_by = '(',     // opener, expiry, session
  calls = 'c',         // id
  children = 'C',      // parent's entry, child's entry
  dead_letters = 'd',  // message, queue
  amendments = 'g',    // tree, Tagged entry
  declarations = 'D',  // tool, stream
  holds = 'h',         // caller, fingerprint
  idempotency = 'i',   // caller, tool, key
  inbox = 'I',         // agent, Handed entry
  keys = 'k',          // key id
  curve_keys = 'K',    // CURVE public key
  successions = 'U',   //
  members = 'm',       // session, agent
  sessions = 'n',      // id
  open_calls = 'o',    // id
  policy = 'p',        //
  pins = 'P',          // tool
  queues = 'q',        // id
  quarantines = 'Q',   // name
  receipts = 'r',      // stream, first counter
  shares = 'R',        // tree, agent
  stores = 's',        // store, key
  sent = 'S',          // agent, tree
  topics = 't',        // tree
  zones = 'Z',         // the zone's first id
  sidings = '=',       // queue, screen, agent, tree
  containment = '!',   //
  withdrawn = 'G',     // tag
  recalls = 'x',       // id
  blocklist = 'X',     //
  clearings = 'Y',     // AgentCleared or StoreCleared entry
  epoch = 'w',         //
};

inline void append_part(std::string& key, std::uint64_t number) {
  number = htobe64(number);
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}
inline void append_part(std::string& key, Id id) { append_part(key, raw(id)); }
inline void append_part(std::string& key, identity::KeyId id) {
  append_part(key, static_cast<std::uint64_t>(id));
}
inline void append_part(std::string& key, View view) { key += static_cast<char>(view); }
/// Only the last part of a key may hold a NUL of its own.
inline void append_part(std::string& key, std::string_view text) { key.append(text) += '\0'; }

/// Keys sort as their parts do.
template <typename... Parts>
std::string key_of(const Parts&... parts) {
  std::string key;
  (append_part(key, parts), ...);
  return key;
}

/// The first key that sorts after all that begin with `prefix`.
inline std::string end_of(std::string prefix) {
  while (prefix.back() == '\xff') prefix.pop_back();
  ++prefix.back();
  return prefix;
}

inline Id id_at(std::string_view key, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, key.data() + offset, sizeof number);
  return Id{be64toh(number)};
}
inline Id last_id(std::string_view key) { return id_at(key, key.size() - sizeof(Id)); }
inline std::string_view name_at(std::string_view key, std::size_t offset) {
  return key.substr(offset, key.size() - offset - 1);
}

}  // namespace sealbus::state
