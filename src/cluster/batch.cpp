#include "cluster/batch.hpp"

#include <algorithm>
#include <cstring>

#include "base/codes.hpp"
#include "state/keys.hpp"

namespace sealbus::cluster {
namespace {

struct [[gnu::packed]] Heading {
  Writes::Act act;
  state::Family family;
  std::uint32_t key_size;
  std::uint32_t value_size;
};

std::string_view take_bytes(std::string_view& bytes, std::size_t count, bool is_sound = true) {
  if (!is_sound || count > bytes.size()) {
    throw Error(code::database_failed("A row of the cluster's log is damaged.",
                                      "Check PostgreSQL's disks, or `sealbus restore` a backup."));
  }
  const auto taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

}  // namespace

std::int64_t id_in(std::string_view key) { return static_cast<std::int64_t>(raw(state::id_at(key, 0))); }
std::string key_for(std::int64_t id) { return state::key_of(static_cast<std::uint64_t>(id)); }

void Writes::add(Act act, state::Family family, std::string_view key, std::string_view value) {
  const Heading heading{act, family, htole32(key.size()), htole32(value.size())};
  bytes_.append(reinterpret_cast<const char*>(&heading), sizeof heading).append(key).append(value);
}

void Writes::replay(std::string_view bytes, state::Storage& storage) {
  while (!bytes.empty()) {
    Heading heading{};
    std::memcpy(&heading, take_bytes(bytes, sizeof heading).data(), sizeof heading);
    const auto key = take_bytes(bytes, le32toh(heading.key_size),
                                heading.act <= Act::purge_soon && heading.family <= state::Family::views);
    const auto value = take_bytes(bytes, le32toh(heading.value_size));
    if (heading.act == Act::put) {
      storage.put(heading.family, key, value);
    } else if (heading.act == Act::erase) {
      storage.erase(heading.family, key);
    } else {
      storage.purge(heading.family, key,
                    heading.act == Act::purge_at_once ? state::Haste::at_once : state::Haste::soon);
    }
  }
}

void Batch::add(Writes::Act act, state::Family family, std::string_view key, std::string_view value) {
  has_erasure = has_erasure || act == Writes::Act::purge_at_once;
  if (family == state::Family::views) return changes.add(act, family, key, value);

  const auto id = id_in(key);
  auto& newest = newest_.at(static_cast<std::size_t>(family));
  if (act == Writes::Act::put && id > newest) {
    newest = id;
    first_id = first_id == 0 ? id : std::min(first_id, id);
    last_id = std::max(last_id, id);
    return entries.add(act, family, key, value);
  }
  if (touched.empty() || touched.back() != id) touched.push_back(id);
  changes.add(act, family, key, value);
}

void Batch::clear() {
  entries.clear();
  changes.clear();
  touched.clear();
  first_id = last_id = 0;
  has_erasure = false;
}

}  // namespace sealbus::cluster
