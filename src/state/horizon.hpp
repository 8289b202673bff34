#pragma once

#include <views_generated.h>

#include <map>

#include "state/storage.hpp"
#include "state/tree.hpp"

namespace sealbus::state {

/// What retention and erasure have taken from the log, and the digests that stand in for lost payloads.
class Horizon {
 public:
  explicit Horizon(Storage& storage);

  /// Earlier entries have been trimmed. Whoever walks the log starts here.
  [[nodiscard]] Id first_entry() const { return Id{row_.entries}; }
  /// Earlier payloads have expired. It is never before `first_entry`.
  [[nodiscard]] Id first_payload() const { return Id{row_.payloads}; }
  /// The chain's link before `first_entry`.
  [[nodiscard]] Digest link() const;
  [[nodiscard]] const fb::HorizonT& row() const { return row_; }

  [[nodiscard]] bool is_trimmed(Id id) const { return id < first_entry() && raw(id) >= ids_per_entry; }
  /// Whether the message's payload is gone, by erasure or by age.
  [[nodiscard]] bool is_erased(Id id) {
    return id < first_payload() ||
           (raw(id) <= row_.last_erased && erased_in(entry_of(id)).contains(leaf_of(id)));
  }
  /// The payload digests of a tree's messages whose payloads are gone.
  std::map<Leaf, Digest> remains(Id tree);

  void note_erased(Id message, const Digest& payload);
  void note_expired(const Tree& tree, const Bodies& bodies);
  void set(fb::HorizonT row);

 private:
  const std::map<Leaf, Digest>& erased_in(Id tree);
  void put_remains(Id tree, std::span<const Leaf> leaves, std::span<const Digest> digests);

  Storage& storage_;
  fb::HorizonT row_;
  /// Messages are asked about tree by tree, so the last tree's answer is kept.
  Id asked_ = Id::none;
  std::map<Leaf, Digest> answer_;
};

/// What lies in place of an erased body: a salt of zeros and no payload.
inline constexpr std::string_view empty_body{"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", wire::salt_bytes};
inline constexpr std::string_view trimmed_sender = "(trimmed)";

/// Stands in for a trimmed entry, since parents, exposure and stores may still point there. Its messages are
/// from `trimmed_sender`, denied as `erased`, with no header, tags or payload, so nothing routes or accepts
/// one.
TreePtr trimmed_tree(Id id);
/// What to tell whoever asks for such a message.
Denial trimmed(Id id);
/// Empty payloads, for a tree of any size.
Bodies empty_bodies();

}  // namespace sealbus::state
