#pragma once

#include <array>
#include <vector>

#include "state/storage.hpp"

namespace sealbus::cluster {

/// Writes to a `Storage`, one after another. Each is a byte for what it does, a byte for its family, the
/// sizes of its key and value in four little-endian bytes each, and then those two.
class Writes {
 public:
  enum class Act : std::uint8_t { put, erase, purge_at_once, purge_soon };

  void add(Act act, state::Family family, std::string_view key, std::string_view value = {});
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  void clear() { bytes_.clear(); }

  /// Throws `database_failed` if the bytes are not writes.
  static void replay(std::string_view bytes, state::Storage& storage);

 private:
  std::string bytes_;
};

/// One group commit, as a row of the shared log. What it adds to the log lies apart from all else, since that
/// stays for good, while the changes are soon replaced by an image of the views.
class Batch {
 public:
  /// `last_id` is the newest entry so far.
  explicit Batch(std::int64_t last_id) : newest_{last_id, last_id} {}

  void add(Writes::Act act, state::Family family, std::string_view key, std::string_view value = {});
  [[nodiscard]] std::size_t size() const { return entries.size() + changes.size(); }
  void clear();

  /// New entries and their payloads, with the ids from `first_id` to `last_id`. Both are 0 without any.
  Writes entries;
  std::int64_t first_id = 0;
  std::int64_t last_id = 0;
  Writes changes;
  /// The entries that `changes` rewrites or removes, or whose payloads it does.
  std::vector<std::int64_t> touched;
  bool has_erasure = false;

 private:
  /// For the families before `views`.
  std::array<std::int64_t, 2> newest_;
};

/// The id that is the key of an entry or its payloads.
std::int64_t id_in(std::string_view key);
std::string key_for(std::int64_t id);
/// Sorts after every key.
inline constexpr std::string_view end_of_keys = "\xff";

}  // namespace sealbus::cluster
