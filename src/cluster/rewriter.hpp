#pragma once

#include <functional>

#include "cluster/shared_log.hpp"

namespace sealbus::cluster {

/// What a leader does to the shared log besides appending. It works in small transactions, each fenced by
/// the term, and takes what it writes from a snapshot of a whole database.
class Rewriter {
 public:
  /// `between` is called after each transaction.
  Rewriter(
      SharedLog& log, const Term& term, std::function<void()> between = [] {})
      : log_(log), term_(term), between_(std::move(between)) {}

  /// Brings the entries and payloads that rows up to `row` have touched in line with `source`, which is as of
  /// that row. False if there were none.
  bool scrub(state::Storage& source, std::int64_t row);
  /// Stores the views as of `row`, and returns their size. Nobody reads them until `adopt_image`.
  std::int64_t write_image(state::Storage& source, std::int64_t row);
  /// `covered` is how many bytes of changes the image stands for.
  void adopt_image(std::int64_t row, std::int64_t bytes, std::int64_t covered);
  /// Removes other images, the changes that the adopted one stands for, and rows that a restore has replaced.
  void tidy();
  /// Removes what a restore that was cut short has left beyond the head.
  void clear_after(std::int64_t head);
  /// Puts `source` in the place of the whole log, in one step at the end. Returns the new head.
  std::int64_t replace(state::Storage& source, std::int64_t head);

 private:
  /// `work` changes rows only if the table `lease` has one, and returns them. $1 and $2 are the bus and term.
  std::int64_t fenced(std::string_view work, std::vector<Parameter> parameters = {});
  void update_bus(std::string_view assignments, std::vector<Parameter> parameters);
  void rewrite(state::Storage& source, const Rows& holders);
  void remove_rows(std::int64_t first, std::int64_t last);
  void remove_other_images();

  SharedLog& log_;
  Term term_;
  std::function<void()> between_;
};

}  // namespace sealbus::cluster
