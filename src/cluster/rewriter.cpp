#include "cluster/rewriter.hpp"

#include <fmt/format.h>

#include <limits>

#include "base/limits.hpp"

namespace sealbus::cluster {
namespace {

using state::Family;

constexpr std::size_t bytes_per_step = 4 * limits::mib;
constexpr std::int64_t rows_per_step = 2048;
constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::max();

void add_entries(Writes& writes, state::Storage& source, std::int64_t first_id, std::int64_t last_id) {
  for (const auto family : {Family::log, Family::bodies}) {
    source.scan(family, key_for(first_id), key_for(last_id + 1),
                [&](std::string_view key, std::string_view value) {
                  writes.add(Writes::Act::put, family, key, value);
                  return true;
                });
  }
}

}  // namespace

std::int64_t Rewriter::fenced(std::string_view work, std::vector<Parameter> parameters) {
  parameters.insert(parameters.begin(), {log_.seat().bus, term_.id});
  const auto done = log_.session().run(fmt::format(R"(
    WITH lease AS MATERIALIZED (SELECT base, tidied FROM sealbus_buses WHERE bus = $1 AND term = $2 FOR KEY SHARE),
    work AS ({} RETURNING 1)
    SELECT (SELECT count(*) FROM work) FROM lease)",
                                                   work),
                                       parameters, time_to_store(16 * bytes_per_step));
  if (done.empty()) log_.refuse_stale_term();
  between_();
  return done.number(0, 0);
}

void Rewriter::update_bus(std::string_view assignments, std::vector<Parameter> parameters) {
  parameters.insert(parameters.begin(), {log_.seat().bus, term_.id});
  const auto sql =
      fmt::format("UPDATE sealbus_buses SET {} WHERE bus = $1 AND term = $2 RETURNING 1", assignments);
  if (log_.session().run(sql, parameters).empty()) log_.refuse_stale_term();
}

bool Rewriter::scrub(state::Storage& source, std::int64_t row) {
  for (bool any = false;; any = true) {
    const auto next = log_.session().run(R"(
      SELECT max(number) FROM (
        SELECT number FROM sealbus_log WHERE bus = $1 AND touched IS NOT NULL AND number <= $2
        ORDER BY number LIMIT 16) next)",
                                         {log_.seat().bus, row});
    const auto last = next.number(0, 0);
    if (last == 0) return any;
    rewrite(source, log_.session().run(R"(
      SELECT DISTINCT holder.* FROM sealbus_log toucher, unnest(touched) id, LATERAL (
        SELECT number, first_id, last_id FROM sealbus_log WHERE bus = $1 AND last_id >= id
        ORDER BY last_id LIMIT 1) holder
      WHERE bus = $1 AND touched IS NOT NULL AND toucher.number <= $2 AND holder.first_id <= id)",
                                       {log_.seat().bus, last}));
    fenced(R"(UPDATE sealbus_log SET touched = NULL FROM lease
              WHERE bus = $1 AND touched IS NOT NULL AND number <= $3)",
           {last});
  }
}

// A row may so get values from its future. Whoever applies it goes on to the row that made them.
void Rewriter::rewrite(state::Storage& source, const Rows& holders) {
  for (int holder = 0; holder < holders.size();) {
    Writes writes;
    std::vector<std::int64_t> numbers;
    std::vector<std::int64_t> offsets{0};
    for (; holder < holders.size() && writes.size() < bytes_per_step; ++holder) {
      add_entries(writes, source, holders.number(holder, 1), holders.number(holder, 2));
      numbers.push_back(holders.number(holder, 0));
      offsets.push_back(static_cast<std::int64_t>(writes.size()));
    }
    fenced(R"(UPDATE sealbus_log SET entries = substring($5 FROM start::int + 1 FOR (stop - start)::int)
              FROM lease, unnest($3, $4, $4[2:]) AS fresh (place, start, stop)
              WHERE bus = $1 AND number = place AND number = ANY ($3))",
           {numbers, offsets, Bytes{writes.bytes()}});
    fenced(R"(DELETE FROM sealbus_log USING lease
              WHERE bus = $1 AND number = ANY ($3) AND number <= tidied AND octet_length(entries) = 0)",
           {numbers});
  }
}

void Rewriter::remove_other_images() {
  while (fenced(R"(DELETE FROM sealbus_images WHERE bus = $1 AND (base, part) IN (
                     SELECT other.base, part FROM sealbus_images other, lease
                     WHERE bus = $1 AND other.base <> lease.base LIMIT 8))") > 0) {
  }
}

std::int64_t Rewriter::write_image(state::Storage& source, std::int64_t row) {
  remove_other_images();
  Writes writes;
  std::int64_t parts = 0;
  std::int64_t bytes = 0;
  const auto store = [&] {
    fenced("INSERT INTO sealbus_images SELECT $1, $3, $4, $5 FROM lease",
           {row, parts++, Bytes{writes.bytes()}});
    bytes += static_cast<std::int64_t>(writes.size());
    writes.clear();
  };
  source.scan(Family::views, "", end_of_keys, [&](std::string_view key, std::string_view value) {
    // Such keys are about one node's files.
    if (!key.starts_with('#')) writes.add(Writes::Act::put, Family::views, key, value);
    if (writes.size() >= bytes_per_step) store();
    return true;
  });
  store();
  return bytes;
}

void Rewriter::adopt_image(std::int64_t row, std::int64_t bytes, std::int64_t covered) {
  update_bus("base = $3, image_bytes = $4, change_bytes = change_bytes - $5", {row, bytes, covered});
}

void Rewriter::remove_rows(std::int64_t first, std::int64_t last) {
  while (fenced(R"(DELETE FROM sealbus_log WHERE bus = $1 AND number = ANY (ARRAY (
                     SELECT number FROM sealbus_log, lease WHERE bus = $1 AND number BETWEEN $3 AND $4
                     LIMIT 128)))",
                {first, last}) > 0) {
  }
}

void Rewriter::clear_after(std::int64_t head) { remove_rows(head + 1, no_end); }

void Rewriter::tidy() {
  const auto bus = log_.session().run("SELECT first_row, tidied, base FROM sealbus_buses WHERE bus = $1",
                                      {log_.seat().bus});
  if (bus.empty()) log_.refuse_stale_term();
  const auto first_row = bus.number(0, 0);
  const auto base = bus.number(0, 2);
  if (bus.number(0, 1) >= base) return;
  remove_other_images();
  remove_rows(0, first_row - 1);
  for (auto tidied = std::max(bus.number(0, 1), first_row - 1); tidied < base;) {
    const auto first = tidied + 1;
    tidied = std::min(base, tidied + rows_per_step);
    fenced(R"(DELETE FROM sealbus_log USING lease
              WHERE bus = $1 AND number BETWEEN $3 AND $4 AND octet_length(entries) = 0)",
           {first, tidied});
    fenced("UPDATE sealbus_log SET changes = '' FROM lease WHERE bus = $1 AND number BETWEEN $3 AND $4",
           {first, tidied});
    update_bus("tidied = $3", {tidied});
  }
}

std::int64_t Rewriter::replace(state::Storage& source, std::int64_t head) {
  clear_after(head);
  auto row = head;
  Batch batch(0);
  const auto store = [&] {
    fenced("INSERT INTO sealbus_log SELECT $1, $3, $4, nullif($5, 0), nullif($6, 0), NULL, $7, '' FROM lease",
           {++row, term_.epoch, batch.first_id, batch.last_id, Bytes{batch.entries.bytes()}});
    batch.clear();
  };
  source.scan(Family::log, "", end_of_keys, [&](std::string_view key, std::string_view entry) {
    if (batch.size() >= bytes_per_step / 4) store();
    batch.add(Writes::Act::put, Family::log, key, entry);
    if (const auto bodies = source.get(Family::bodies, key))
      batch.add(Writes::Act::put, Family::bodies, key, *bodies);
    return true;
  });
  store();
  const auto bytes = write_image(source, row);
  update_bus("first_row = $3, head = $4, base = $4, image_bytes = $5, change_bytes = 0",
             {head + 1, row, bytes});
  return row;
}

}  // namespace sealbus::cluster
