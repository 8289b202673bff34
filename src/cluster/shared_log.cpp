#include "cluster/shared_log.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cluster/schema.hpp"
#include "identity/keys.hpp"
#include "store/format.hpp"

namespace sealbus::cluster {
namespace {

constexpr std::int64_t bytes_per_read = 16 * limits::mib;

/// Settings can be reloaded at any time, so each commit checks them itself. $4 says `single_server`.
constexpr std::string_view leads_safely = R"(
  bus = $1 AND term = $2 AND current_setting('fsync') = 'on'
  AND current_setting('synchronous_commit') IN ('on', 'remote_apply')
  AND ($4 = 1 OR current_setting('synchronous_standby_names') <> ''))";
constexpr std::string_view extend_lease = "lease_until = clock_timestamp() + $3 * interval '1 ms'";

std::int64_t random_id() {
  std::array<std::uint8_t, 7> bytes{};
  identity::fill_random(bytes);
  std::int64_t id = 1;
  for (const auto byte : bytes) id = id * 256 + byte;
  return id;
}

std::string session_name(std::int64_t member) { return fmt::format("sealbus {}", member); }

[[noreturn]] void refuse_unsafe(std::string_view flaw, std::string remedy) {
  throw Error(code::unsafe_database(
      fmt::format("The cluster's database could lose acknowledged messages: {}.", flaw), std::move(remedy)));
}

}  // namespace

Duration time_to_store(std::size_t bytes) { return Duration(bytes / (8 * limits::kib)); }

Seat Seat::take(policy::Cluster settings, std::string bus, std::string name) {
  return {std::move(settings), std::move(bus), std::move(name), random_id()};
}

SharedLog::SharedLog(Seat seat, Duration patience)
    : seat_(std::move(seat)), session_(seat_.settings.database, session_name(seat_.id), patience) {}

void SharedLog::require_safe() {
  const auto found = session_.run(R"(
    SELECT current_setting('fsync'), current_setting('synchronous_commit'),
           current_setting('synchronous_standby_names'),
           EXISTS (SELECT FROM pg_stat_replication WHERE application_name <> 'pg_basebackup'))");
  if (found.bytes(0, 0) != "on") refuse_unsafe("fsync is off", "Set fsync = on in PostgreSQL.");
  if (const auto mode = found.bytes(0, 1); mode != "on" && mode != "remote_apply") {
    refuse_unsafe(fmt::format("synchronous_commit is {}", printable(mode)),
                  "Set synchronous_commit = on in PostgreSQL, at least for the broker's role.");
  }
  const bool waits = !found.bytes(0, 2).empty();
  const bool has_standby = found.number(0, 3) != 0;
  // A commit would wait for ever. It may be a primary whose standby has been promoted.
  if (waits && !has_standby) session_.fail("its synchronous standby is not connected");
  if (!waits && has_standby) {
    refuse_unsafe("its standbys are all asynchronous", "Name one in PostgreSQL's synchronous_standby_names.");
  }
  if (!waits && !seat_.settings.single_server) {
    refuse_unsafe("it has no standby",
                  "Add a synchronous one. To rely on one server's disk, set `single_server = true` under "
                  "[cluster].");
  }
}

void SharedLog::prepare() {
  require_safe();
  if (session_.run("SELECT to_regclass('sealbus_log') IS NULL").number(0, 0) != 0)
    session_.run_script(create_tables);
  // Looking first spares the wait for a row that the leader has locked.
  session_.run(R"(
    INSERT INTO sealbus_buses (bus, format) SELECT $1, $2
    WHERE NOT EXISTS (SELECT FROM sealbus_buses WHERE bus = $1) ON CONFLICT DO NOTHING)",
               {seat_.bus, std::int64_t{store::current_format}});
}

Outlook SharedLog::check_in(const Position& position, bool is_purging) {
  require_safe();
  const auto found = session_.run(
      R"(
    WITH noted AS (
      INSERT INTO sealbus_members VALUES ($1, $2, $3, $4, $5 = 1, clock_timestamp())
      ON CONFLICT (bus, member) DO UPDATE
      SET applied = excluded.applied, purging = excluded.purging, seen = excluded.seen)
    SELECT format, term, epoch, leader, (SELECT name FROM sealbus_members WHERE bus = $1 AND member = leader),
           lease_until > clock_timestamp(), first_row, head, base,
           (SELECT coalesce(last_row, head) >= $4 FROM sealbus_terms WHERE bus = $1 AND term = $6)
    FROM sealbus_buses WHERE bus = $1)",
      {seat_.bus, seat_.id, seat_.name, position.applied(), std::int64_t{is_purging ? 1 : 0}, position.term});
  if (found.empty()) session_.fail("it no longer has this bus");
  if (found.number(0, 0) != store::current_format) {
    throw Error(code::unsupported_version(
        fmt::format("The cluster's log has data format {}, and this program shares format {}.",
                    found.number(0, 0), store::current_format),
        "Run the same version of Sealbus on every node."));
  }
  return {.term = {found.number(0, 1), found.number(0, 2)},
          .leader = found.number(0, 3),
          .leader_name = found.text(0, 4),
          .is_led = found.number(0, 5) != 0,
          .first_row = found.number(0, 6),
          .head = found.number(0, 7),
          .base = found.number(0, 8),
          .has_position = position.term == 0 || found.number(0, 9) != 0};
}

void SharedLog::check_out() {
  session_.run("DELETE FROM sealbus_members WHERE bus = $1 AND member = $2", {seat_.bus, seat_.id});
}

std::optional<Term> SharedLog::acquire(const Outlook& seen, Duration lease) {
  // A leader that froze in the last bytes of a statement has left the bus's row locked.
  session_.run(R"(
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = $1 AND usename = current_user AND backend_xid IS NOT NULL
      AND xact_start < clock_timestamp() - $2 * interval '1 ms')",
               {session_name(seen.leader), seat_.settings.lease.count()});
  const Term term{random_id(), seen.term.epoch + 1};
  static const auto sql = fmt::format(R"(
    WITH won AS (
      UPDATE sealbus_buses SET term = $2, epoch = $4, leader = $5, {}
      WHERE bus = $1 AND epoch = $4 - 1 AND head = $6 AND (lease_until <= clock_timestamp() OR leader = $5)
      RETURNING 1),
    ended AS (UPDATE sealbus_terms SET last_row = $6 FROM won WHERE bus = $1 AND term = $7)
    INSERT INTO sealbus_terms SELECT $1, $2, $4 FROM won RETURNING 1)",
                                      extend_lease);
  const auto won =
      session_.run(sql, {seat_.bus, term.id, lease.count(), term.epoch, seat_.id, seen.head, seen.term.id});
  return won.empty() ? std::nullopt : std::optional(term);
}

void SharedLog::refuse_stale_term() {
  require_safe();
  throw Error(code::lease_lost("Another broker has taken over the lead.",
                               "If none was stopped or paused, lengthen `lease` under [cluster]."));
}

void SharedLog::renew(const Term& term, Duration lease) {
  static const auto sql =
      fmt::format("UPDATE sealbus_buses SET {} WHERE {} RETURNING 1", extend_lease, leads_safely);
  const std::int64_t is_single = seat_.settings.single_server ? 1 : 0;
  if (session_.run(sql, {seat_.bus, term.id, lease.count(), is_single}).empty()) refuse_stale_term();
}

void SharedLog::append(const Term& term, std::int64_t row, const Batch& batch) {
  static const auto sql = fmt::format(R"(
    WITH fence AS (
      UPDATE sealbus_buses SET {}, head = $5, erasure = greatest(erasure, $6),
        change_bytes = change_bytes + octet_length($11)
      WHERE {} AND head = $5 - 1 RETURNING epoch)
    INSERT INTO sealbus_log
    SELECT $1, $5, epoch, nullif($7, 0), nullif($8, 0), nullif($9, '{{}}'), $10, $11 FROM fence RETURNING 1)",
                                      extend_lease, leads_safely);
  const std::int64_t is_single = seat_.settings.single_server ? 1 : 0;
  const auto extra = time_to_store(batch.size());
  const auto added = session_.run(sql,
                                  {seat_.bus, term.id, (seat_.settings.lease + extra).count(), is_single, row,
                                   batch.has_erasure ? row : 0, batch.first_id, batch.last_id, batch.touched,
                                   Bytes{batch.entries.bytes()}, Bytes{batch.changes.bytes()}},
                                  extra);
  if (added.empty()) refuse_stale_term();
}

Rows SharedLog::read_rows(std::int64_t after, std::int64_t last) {
  return session_.run(R"(
    SELECT number, entries, changes FROM (
      SELECT *, sum(size) OVER (ORDER BY number) - size AS before FROM (
        SELECT number, entries, changes, octet_length(entries) + octet_length(changes) AS size
        FROM sealbus_log WHERE bus = $1 AND number > $2 AND number <= $3 ORDER BY number LIMIT 4096) next
      ) measured
    WHERE before < $4 ORDER BY number)",
                      {seat_.bus, after, last, bytes_per_read}, time_to_store(4 * bytes_per_read));
}

Rows SharedLog::read_image(std::int64_t base, std::int64_t part) {
  return session_.run("SELECT views FROM sealbus_images WHERE bus = $1 AND base = $2 AND part = $3",
                      {seat_.bus, base, part}, time_to_store(bytes_per_read));
}

std::int64_t SharedLog::base() {
  return session_.run("SELECT (SELECT base FROM sealbus_buses WHERE bus = $1)", {seat_.bus}).number(0, 0);
}

}  // namespace sealbus::cluster
