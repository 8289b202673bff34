#pragma once

#include <memory>

#include "core/context.hpp"

namespace sealbus::detect {
class Detector;
struct Act;
}  // namespace sealbus::detect

namespace sealbus::core {

/// Shows the detector what happens on the bus, raises what it finds, and keeps its profiles in storage.
class Watch {
 public:
  explicit Watch(Context& context);
  ~Watch();

  /// For each tree, once it is in the log. A tree without calls or replies costs the same whatever its size.
  void observe(const state::TreePtr& tree, bool has_calls);
  /// For denials like `example` that were counted instead of stored.
  void observe_repeats(const state::Logged& example, std::uint32_t count);
  /// Follows up on hand-overs, and saves the profiles that are due. True if there is more to do at once.
  bool pump();
  void save_all();

 private:
  /// Returns how many of the tree's messages are commands.
  wire::Leaf count_calls(const state::TreePtr& tree, const policy::Role& role);
  void count_messages(const state::Tree& tree, const policy::Role& role, wire::Leaf messages);
  void time_result(const state::Logged& result);
  void report_objections(const state::TreePtr& tree, const policy::Role& role);
  void report_objection(const state::Logged& first, std::uint32_t count, const policy::Role& role);
  void raise_findings();
  void save(std::string_view name, const std::string& profile);

  [[nodiscard]] detect::Act act_of(std::string_view agent, const policy::Role& role, Id message) const;
  [[nodiscard]] std::uint64_t digest_of(std::string_view text) const;

  Context& context_;
  std::unique_ptr<detect::Detector> detector_;
  /// Without it nobody can test a guess against a digest, or choose names whose digests collide.
  std::string secret_;
};

}  // namespace sealbus::core
