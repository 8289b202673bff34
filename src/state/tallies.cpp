#include "state/tallies.hpp"

#include "wire/flat.hpp"

namespace sealbus::state {
namespace {

std::string open_session_key(Id id, const fb::SessionT& session) {
  return key_of(View::opened_by, session.opener, static_cast<std::uint64_t>(session.expires), id);
}

}  // namespace

std::optional<Counted> counted_up_to(Storage& storage, Id stream, std::uint64_t counter) {
  std::optional<Counted> found;
  storage.scan_back(Family::views, key_of(View::counted, stream), key_of(View::counted, stream, counter + 1),
                    [&](std::string_view key, std::string_view row) {
                      found = {raw(last_id(key)), raw(id_at(row, 0)), std::string(name_at(row, sizeof(Id)))};
                      return false;
                    });
  return found;
}

void add_counted(Storage& storage, Id stream, Counted counted) {
  if (const auto last = counted_up_to(storage, stream); last && last->end == counted.first)
    counted.first = last->first;
  storage.put(Family::views, key_of(View::counted, stream, counted.first), key_of(counted.end, counted.code));
}

void add_open_session(Storage& storage, Id id, const fb::SessionT& session) {
  storage.put(Family::views, open_session_key(id, session), {});
}

void remove_open_session(Storage& storage, Id id, const fb::SessionT& session) {
  storage.erase(Family::views, open_session_key(id, session));
}

std::size_t count_open_sessions(Storage& storage, std::string_view agent, Time now) {
  std::size_t count = 0;
  storage.scan(Family::views, key_of(View::opened_by, agent, static_cast<std::uint64_t>(raw(now) + 1)),
               end_of(key_of(View::opened_by, agent)),
               [&](std::string_view /*key*/, std::string_view /*empty*/) { return ++count > 0; });
  return count;
}

}  // namespace sealbus::state
