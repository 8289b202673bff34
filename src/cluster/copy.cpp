#include "cluster/copy.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cstring>

#include "base/clock.hpp"
#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::cluster {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view position_key = "#cluster";

/// It holds the bus's id. A file, so that it can be read without opening the database, or if that is damaged.
fs::path mark_in(const fs::path& directory) { return directory / "CLUSTER"; }

/// Deleting takes a while, and what a crash leaves of it must not look like a database.
fs::path discarded(const fs::path& directory) { return fs::path(directory) += ".discarded"; }

}  // namespace

bool is_copy(const fs::path& directory) {
  std::error_code unreadable;
  return fs::exists(mark_in(directory), unreadable);
}

void refuse_copy(const fs::path& directory) {
  if (!is_copy(directory)) return;
  throw Error(code::cluster_mismatch(
      fmt::format("{} is a copy of a cluster's log, and cannot be used alone.",
                  printable(directory.string())),
      "Serve it with [cluster] in sealbus.toml, which also repairs it. To leave the cluster, take a `sealbus "
      "backup` with that table, and `sealbus restore` it without."));
}

void make_copy(const fs::path& directory, const std::string& bus, const Position& position) {
  create_file(mark_in(directory), bus, 0600);
  store::Database database(directory);
  const auto transaction = database.writer();
  write_position(*transaction, position);
  transaction->commit();
}

void make_independent(const fs::path& directory) {
  store::Database database(directory);
  const auto transaction = database.writer();
  transaction->erase(state::Family::views, position_key);
  transaction->commit();
  fs::remove(mark_in(directory));
}

Position read_position(state::Storage& storage) {
  Position position;
  const auto stored = storage.get(state::Family::views, position_key);
  if (stored && stored->size() == sizeof position) std::memcpy(&position, stored->data(), sizeof position);
  return position;
}

void write_position(state::Storage& storage, const Position& position) {
  storage.put(state::Family::views, position_key,
              {reinterpret_cast<const char*>(&position), sizeof position});
}

Copy::Copy(fs::path directory, std::string bus) : directory_(std::move(directory)), bus_(std::move(bus)) {
  fs::remove_all(discarded(directory_));
  if (!fs::exists(directory_) || fs::is_empty(directory_)) return;
  const auto shown = printable(directory_.string());
  if (!is_copy(directory_)) {
    throw Error(
        code::cluster_mismatch(fmt::format("{} is the data of a broker that ran alone.", shown),
                               "To move it into the cluster, take a `sealbus backup` without [cluster] in "
                               "sealbus.toml, and `sealbus "
                               "restore` it with that table. To join with nothing, move the folder away."));
  }
  if (const auto owner = read_file(mark_in(directory_), limits::kib); !owner.empty() && owner != bus_) {
    throw Error(code::cluster_mismatch(fmt::format("{} belongs to another bus than keys/broker.key.", shown),
                                       "Bring back the keys that go with it, or move it away."));
  }
}

store::Database& Copy::database() {
  if (database_) return *database_;
  if (!is_copy(directory_)) {
    fs::create_directories(directory_);
    create_file(mark_in(directory_), bus_, 0600);
  }
  return database_.emplace(directory_);
}

void Copy::discard() {
  close();
  loading_.reset();
  if (!fs::exists(directory_)) return;
  replace_file(directory_, discarded(directory_));
  fs::remove_all(discarded(directory_));
}

fs::path Copy::set_aside() {
  close();
  auto kept = directory_.parent_path() / fmt::format("diverged-{}", raw(wall_clock()));
  replace_file(directory_, kept);
  return kept;
}

bool Copy::advance(SharedLog& log, const Outlook& outlook) {
  const auto reached = position();
  if (reached.term != 0 && reached.applied() >= outlook.base) return apply_rows(log, outlook, reached);
  if (reached.term != 0) spdlog::info("The cluster's log has moved on from this copy, which starts over.");
  if (outlook.head == 0 && loading_) return true;
  load_image(log, outlook);
  return false;
}

void Copy::load_image(SharedLog& log, const Outlook& outlook) {
  if (!loading_ || loading_->base != outlook.base) {
    discard();
    loading_ = {outlook.base};
  }
  if (outlook.head == 0) return;
  const auto part = log.read_image(outlook.base, loading_->part);
  const auto transaction = database().writer();
  if (!part.empty()) {
    Writes::replay(part.bytes(0, 0), *transaction);
    transaction->commit();
    ++loading_->part;
  } else if (log.base() == outlook.base) {
    write_position(*transaction, {outlook.term.id, outlook.first_row - 1, outlook.base});
    transaction->commit();
    loading_.reset();
  }
}

bool Copy::apply_rows(SharedLog& log, const Outlook& outlook, Position position) {
  if (position.row >= outlook.head) return true;
  const auto rows = log.read_rows(position.row, outlook.head);
  if (log.base() > position.applied()) return false;
  // Up to the image, a row whose entries have all gone has gone too. After it there is no gap.
  const auto require_whole_up_to = [&](std::int64_t row) {
    if (row > position.applied())
      log.session().fail(fmt::format("row {} of the log is missing", position.applied() + 1));
    position.row = row;
  };
  for (int row = 0; row < rows.size(); ++row) {
    require_whole_up_to(rows.number(row, 0) - 1);
    ++position.row;
  }
  if (rows.empty()) require_whole_up_to(outlook.head);

  const auto transaction = database().writer();
  for (int row = 0; row < rows.size(); ++row) {
    Writes::replay(rows.bytes(row, 1), *transaction);
    if (rows.number(row, 0) > position.base) Writes::replay(rows.bytes(row, 2), *transaction);
  }
  position.term = outlook.term.id;
  write_position(*transaction, position);
  transaction->commit();
  return position.row >= outlook.head;
}

}  // namespace sealbus::cluster
