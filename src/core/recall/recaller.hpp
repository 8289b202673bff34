#pragma once

#include <map>

#include "core/dispatcher.hpp"

namespace sealbus::core {

/// Carries out recalls, a step each round, while traffic flows.
///
/// A recall is applied in the step whose survey reaches the end of the log. Nothing can slip between the two,
/// and from then on ordinary taint carries the tag. After a crash the survey starts again: tagging twice is
/// harmless.
class Recaller {
 public:
  Recaller(Context& context, Dispatcher& dispatcher);
  ~Recaller();

  void open(const fb::RecallOpenedT& terms);
  void lift(Id recall);
  [[nodiscard]] bool is_tagging() const { return !tagging_.empty(); }
  /// Whether the tool's commands must wait, since any of them may be about to get a tag. So that a long
  /// recall does not stop the fleet, after a few seconds only those of `egress` tools do.
  [[nodiscard]] bool delays(std::string_view tool) const;

  /// True if there is more to do at once.
  bool advance();

 private:
  class Tagging;

  void tag_some();

  Context& context_;
  Dispatcher& dispatcher_;
  std::map<Id, std::unique_ptr<Tagging>> tagging_;
  Id last_served_ = Id::none;
};

}  // namespace sealbus::core
