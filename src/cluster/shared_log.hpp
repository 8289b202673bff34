#pragma once

#include <optional>

#include "cluster/batch.hpp"
#include "cluster/session.hpp"
#include "policy/policy.hpp"

namespace sealbus::cluster {

/// Who uses which shared log.
struct Seat {
  /// With a new id.
  static Seat take(policy::Cluster settings, std::string bus, std::string name);

  policy::Cluster settings;
  std::string bus;
  /// For operators.
  std::string name;
  /// Random, and for this process alone.
  std::int64_t id = 0;
};

/// One leadership. A database that is rewound counts its epochs again, so each also has a random id.
struct Term {
  std::int64_t id = 0;
  std::int64_t epoch = 0;
};

/// How far a copy has got. It is stored as it is.
struct Position {
  /// A term whose history has all that the copy does. 0 while the copy is empty.
  std::int64_t term = 0;
  std::int64_t row = 0;
  /// The image of the views that the copy began with is as of this row.
  std::int64_t base = 0;

  /// The copy needs the changes of every later row.
  [[nodiscard]] std::int64_t applied() const { return std::max(row, base); }
};

/// The state of a shared log, all of which has reached the synchronous standby.
struct Outlook {
  Term term;
  std::int64_t leader = 0;
  std::string leader_name;
  bool is_led = false;
  std::int64_t first_row = 0;
  std::int64_t head = 0;
  /// The row as of which the image is. The changes up to it may be gone.
  std::int64_t base = 0;
  /// Whether the position that was asked about is part of this log's history.
  bool has_position = false;
};

/// A bus's log in PostgreSQL: its lease, and its rows.
class SharedLog {
 public:
  SharedLog(Seat seat, Duration patience);

  /// Makes the tables and the bus's row, unless they are there.
  void prepare();
  /// Says how far this member has got. That is a replicated write, so what it returns cannot vanish in a
  /// failover, as a row that is merely visible can. Throws `unsafe_database` if the settings allow that.
  Outlook check_in(const Position& position, bool is_purging);
  /// For a member that will not be back, so that nothing is kept for it.
  void check_out();

  /// Begins a term, unless the lease is held or the log has moved on from `seen`.
  std::optional<Term> acquire(const Outlook& seen, Duration lease);
  /// These two throw `lease_lost` if the term is over. A lease of zero lets another lead at once.
  void renew(const Term& term, Duration lease);
  void append(const Term& term, std::int64_t row, const Batch& batch);

  /// Some of the rows after `after`, up to `last`: the number, entries and changes of each.
  Rows read_rows(std::int64_t after, std::int64_t last);
  /// No row after the last part.
  Rows read_image(std::int64_t base, std::int64_t part);
  /// What has been read was whole only if this has not moved past it since.
  std::int64_t base();

  [[nodiscard]] const Seat& seat() const { return seat_; }
  Session& session() { return session_; }
  [[noreturn]] void refuse_stale_term();

 private:
  void require_safe();

  Seat seat_;
  Session session_;
};

/// Allowed on top of the usual patience for so many bytes.
Duration time_to_store(std::size_t bytes);

}  // namespace sealbus::cluster
