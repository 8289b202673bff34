#pragma once

#include "audit/json_writer.hpp"
#include "audit/trace/records.hpp"

namespace sealbus::audit {

/// Which of a command's argument values a text contains.
struct Match {
  /// Their total length: a long value is better evidence than a short one.
  std::size_t score = 0;
  /// A bit for each value.
  std::uint32_t values = 0;
  /// Where the longest begins.
  std::size_t offset = 0;
};

/// The argument values of the command under investigation. Any other message has none.
class Clues {
 public:
  Clues(Records& records, const state::Logged& command);

  [[nodiscard]] bool empty() const { return clues_.empty(); }
  [[nodiscard]] Match find_in(std::string_view text) const;
  [[nodiscard]] Match find_in(const state::Logged& message) const;
  /// Writes `matches` and `excerpt`, if the message contains any value.
  void describe(JsonWriter& out, const state::Logged& message) const;

 private:
  struct Clue {
    std::string value;
    /// As it stands inside a JSON string, which is how agents often pass text on.
    std::string escaped;
  };

  state::Log& log_;
  /// The longest first.
  std::vector<Clue> clues_;
};

}  // namespace sealbus::audit
