#pragma once

#include "cluster/copy.hpp"
#include "cluster/janitor.hpp"

namespace sealbus::cluster {

/// The leader's storage: `commit` appends a row to the shared log, and returns once PostgreSQL has
/// replicated it. The node's own copy gets the same writes afterwards, several commits at a time.
///
/// Any exception ends the leadership. A commit that failed may yet have happened, so only the shared log can
/// say what comes next.
class Leadership final : public store::Transaction {
 public:
  /// The copy is at the head of the log.
  Leadership(SharedLog& log, const Term& term, Copy& copy);

  std::optional<std::string> get(state::Family family, std::string_view key) override {
    return local_->get(family, key);
  }
  void scan(state::Family family, std::string_view first, std::string_view end,
            const state::Visitor& visit) override {
    local_->scan(family, first, end, visit);
  }
  void scan_back(state::Family family, std::string_view first, std::string_view end,
                 const state::Visitor& visit) override {
    local_->scan_back(family, first, end, visit);
  }
  void put(state::Family family, std::string_view key, std::string_view value) override;
  void erase(state::Family family, std::string_view key) override;
  void purge(state::Family family, std::string_view key, state::Haste haste) override;
  bool is_purging() override;
  [[nodiscard]] std::size_t pending_bytes() const override { return batch_.size(); }
  void commit() override;

  /// Comes before anything is sent. Once it returns, no other broker can lead for a while.
  void confirm();
  /// Comes once a round.
  void keep_up();
  /// Comes right after a commit, and makes it show in the database's snapshots.
  void settle();
  /// Comes after the last commit, and lets a follower lead at once.
  void resign();

  [[nodiscard]] store::Database& database() const { return database_; }
  [[nodiscard]] const std::string& name() const { return log_.seat().name; }
  [[nodiscard]] std::int64_t epoch() const { return term_.epoch; }
  [[nodiscard]] std::vector<Follower> followers() const { return janitor_.followers(); }

 private:
  void renew(Duration extra = {});

  SharedLog& log_;
  Term term_;
  Duration lease_;
  store::Database& database_;
  std::unique_ptr<store::Transaction> local_ = database_.writer();
  Position position_ = read_position(*local_);
  Batch batch_;
  /// When the request that last extended the lease was sent.
  Duration renewed_{};
  Duration settled_{};
  std::size_t unsettled_bytes_ = 0;
  std::int64_t last_erasure_ = 0;
  Janitor janitor_;
};

}  // namespace sealbus::cluster
