#pragma once

#include <log_generated.h>

#include "base/codes.hpp"
#include "base/tags.hpp"
#include "wire/flat.hpp"

namespace sealbus::state {

using Verdict = fb::Verdict;
using Cause = fb::Cause;

/// Why a message has a tag, apart from its header and its parents.
struct Origin {
  std::string tag;
  Cause cause = Cause::exposure;
  /// What first exposed the sender, the command that wrote to the store, or the order that added the tag.
  Id message = Id::none;

  bool operator==(const Origin&) const = default;
};

/// What the broker decided about one message.
struct Ruling {
  Verdict verdict = Verdict::allowed;
  /// The sender's own.
  Tags taint;
  /// From references. They reach every reader, but not the sender.
  Tags carried;
  std::vector<Origin> origins;
  fb::Memory memory = fb::Memory::agent;
  Id session = Id::none;
  /// Set unless the verdict is `allowed`, or `joined` to a command that is not held. An allowed command has
  /// only the rule.
  Denial why;
  /// What a declassifier removed.
  Tags shed;
  /// For a tool_result: its command's `source_arg`.
  std::string source;
  /// The earlier command that this one repeats.
  Id joined = Id::none;
  Time held_until = identity::never;

  [[nodiscard]] Tags all_tags() const { return taint + carried; }
  [[nodiscard]] bool has_tag(std::string_view tag) const {
    return taint.contains(tag) || carried.contains(tag);
  }
  [[nodiscard]] bool has_any(const Tags& tags) const {
    return tags.intersects(taint) || tags.intersects(carried);
  }
  /// Parents and attachments are checked first, and only these two denials can cut that short.
  [[nodiscard]] bool has_true_parents() const {
    return code::unknown_parent != why.code && code::limit_reached != why.code;
  }

  void deny(Denial denial) {
    verdict = Verdict::denied;
    why = std::move(denial);
  }
  /// Back to the defaults, keeping its memory for the next message.
  void reset();

  static Ruling unpack(const fb::Ruling& table);
  wire::Offset<fb::Ruling> pack(wire::Builder& builder) const;

  bool operator==(const Ruling&) const = default;
};

}  // namespace sealbus::state
