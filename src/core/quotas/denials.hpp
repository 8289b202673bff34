#pragma once

#include <map>

#include "core/context.hpp"

namespace sealbus::core {

class Watch;

/// Keeps an agent's denied messages from filling the disk. Past its quota, a tree that is denied throughout
/// is counted instead of stored, unless it shows something new: a kind of denial, or a tag for its exposure.
class Denials {
 public:
  Denials(Context& context, Watch& watch) : context_(context), watch_(watch) {}

  void note_stored(const Link& link, const state::Tree& tree, std::size_t bytes);
  bool is_past_quota(const Link& link);
  /// For an agent past its quota, with a denial for each message. False if the tree must be stored after all.
  bool count(const Link& link, const state::Submission& submission, std::span<const state::Ruling> rulings);

  /// Writes down what has been counted, if that is due.
  void tick();
  void report_all();

 private:
  /// Denials that detection would grade alike.
  struct Kind {
    /// The last one that was stored.
    Id example = Id::none;
    identity::KeyId key{};
    std::uint64_t unreported = 0;
    std::uint64_t reported = 0;
  };
  struct Tally {
    Bucket stored;
    std::map<std::string, Kind> kinds;
  };

  [[nodiscard]] std::string kind_of(const Tally& tally, const wire::Header& header,
                                    const state::Ruling& ruling) const;
  void report(const std::string& agent, Kind& kind);

  Context& context_;
  Watch& watch_;
  /// In order, so that the log does not depend on a hash.
  std::map<std::string, Tally, std::less<>> tallies_;
  Time last_report_;
};

/// The entry for one denial that is no stored message's, and for `unrecorded` more like it.
fb::RefusedT refused(const std::string& agent, identity::KeyId key, const Denial& denial,
                     std::uint64_t unrecorded);

}  // namespace sealbus::core
