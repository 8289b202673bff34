#pragma once

#include <functional>

#include "state/tree.hpp"

// What the chain covers of an entry. docs/verify.md gives the bytes.
namespace sealbus::state {

/// Text that an entry repeats from a payload: a store key, a source or a scope. The chain covers only a
/// salted digest of it, so that it can be blotted out when the payload is erased.
struct Quote {
  /// Where it lies in the entry.
  std::size_t offset = 0;
  std::string_view text;
  /// The messages that it is from. Results that share a ruling can make that more than one.
  std::vector<Id> from;
};

/// Fills an erased quote. As TOML it is a comment, so a blotted scope still parses.
inline constexpr char blot = '#';
inline bool is_blotted(std::string_view text) {
  return !text.empty() && text.find_first_not_of(blot) == std::string_view::npos;
}

std::vector<Quote> quotes_in(std::string_view entry);

/// A row of the view `quotes` holds the quote's salt, and after erasure its digest instead.
inline bool is_digest(std::string_view row) { return row.size() == sizeof(Digest); }
Digest digest_of(const Quote& quote, std::string_view row);

/// Covers every byte but the quotes, and a tree's headers and digests, for which its signature vouches.
Digest content_of(std::string_view entry, const std::function<Digest(const Quote&)>& digest_quote);

/// The id of the entry that follows this one. Every walk along the chain asks here.
Id successor_of(Id id, const fb::Entry& entry);

/// About the room that an entry takes with its rows, and that its payloads take.
struct Weight {
  std::uint64_t lineage = 0;
  std::uint64_t payloads = 0;
};
Weight weight_of(std::string_view entry);

}  // namespace sealbus::state
