#pragma once

#include <log_generated.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"
#include "state/state.hpp"

namespace sealbus::lineage {

/// A source or a URL argument, in a form that all its spellings share. Where clients disagree about a
/// spelling it has each reading, so that a recall errs towards blocking.
class Source {
 public:
  explicit Source(std::string_view text);

  /// Whether a recall of a source, a prefix or a domain covers it.
  [[nodiscard]] bool is_under(const fb::RecallOpenedT& recall) const;

  /// What a recall compares, for the text that the operator gave.
  static Result<std::string> pattern(fb::Recalled what, std::string_view text);

 private:
  struct Reading {
    /// Empty if the text is no URL.
    std::string host;
    std::string whole;
  };

  void read_as_url(const std::string& text);

  std::vector<Reading> readings_;
};

/// Whether the text begins with a scheme, as any client would read it.
bool has_scheme(std::string_view text);

/// Where a message's content came from: its own source, and for a result each redirect that was allowed.
std::vector<Source> sources_of(state::State& state, const state::Logged& message);
std::vector<Source> redirects_of(state::State& state, Id command);

}  // namespace sealbus::lineage
