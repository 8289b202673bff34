#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sealbus::state {

enum class Family : std::uint8_t {
  log,     ///< Entries, by id.
  bodies,  ///< A tree's salts and payloads, apart so that lineage can be read and kept without them.
  views,
};

enum class Haste : std::uint8_t { at_once, soon };

/// Return false to stop.
using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

/// Ordered keys and values. Reads see earlier writes; whoever owns the storage decides when they are synced.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::optional<std::string> get(Family family, std::string_view key) = 0;
  /// Visits the keys from `first` up to, but without, `end`. The visitor must not write.
  virtual void scan(Family family, std::string_view first, std::string_view end, const Visitor& visit) = 0;
  virtual void scan_back(Family family, std::string_view first, std::string_view end,
                         const Visitor& visit) = 0;

  virtual void put(Family family, std::string_view key, std::string_view value) = 0;
  virtual void erase(Family family, std::string_view key) = 0;

  /// Comes before a `put` or an `erase`: once the batch is committed, no copy of what the key held until now
  /// may stay on disk. It belongs to the batch, so whoever replicates one replicates this too.
  virtual void purge(Family /*family*/, std::string_view /*key*/, Haste /*haste*/) {}
  /// Whether bytes that were purged with `Haste::at_once` may still be on disk.
  virtual bool is_purging() { return false; }
};

}  // namespace sealbus::state
