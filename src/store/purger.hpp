#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "store/database.hpp"
#include "store/segments.hpp"

namespace sealbus::store {

/// Values that a batch has replaced or erased, and that must now leave the disk.
struct Purge {
  /// `extent` has no size if the value was not in a segment.
  void add(state::Family family, std::string_view key, const Extent& extent, state::Haste haste);
  [[nodiscard]] bool empty() const { return places.empty(); }

  /// Keys from `first` to `last`, or the extent of one's value.
  struct Place {
    state::Family family{};
    std::string first;
    std::string last;
    Extent extent;
  };
  std::vector<Place> places;
  bool in_haste = false;
};

/// Makes deleted bytes leave the disk, on a thread of its own: RocksDB would keep them in its write-ahead log
/// and its tables for as long as it likes. What is still to do lies in the database, so a crash loses none.
class Purger {
 public:
  explicit Purger(Database::Handles& handles);
  ~Purger();

  /// Adds to a batch that is about to be committed what must be known after a crash.
  void note(state::Storage& batch, const Purge& purge);
  /// That batch has been committed.
  void wake(const Purge& purge);

  static bool is_in_haste(state::Storage& storage);

 private:
  void work(const std::stop_token& stop);
  void pass(const std::stop_token& stop);
  void wipe(const Purge& purge, const std::stop_token& stop);
  void compact(const Purge& purge);
  void await_readers(const std::stop_token& stop);
  /// Throws once the database is closing.
  void pause(const std::stop_token& stop);

  Database::Handles& handles_;
  /// Where each family's segments ended at the last commit.
  std::array<Extent, 2> ends_{};
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool has_work_ = true;
  bool in_haste_ = true;
  /// What stopped the thread. The next commit throws it.
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace sealbus::store
