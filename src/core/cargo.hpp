#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// Messages on their way to one agent. Nothing reaches an agent except through here, so nothing reaches one
/// without being recorded as handed to it.
class Cargo {
 public:
  /// Messages with any of the `withhold` tags travel as bare references.
  Cargo(Context& context, Tags withhold) : context_(context), withhold_(std::move(withhold)) {}

  /// Add messages in ascending order.
  void add(const state::TreePtr& tree, wire::Leaf leaf);
  void add(const state::Logged& message) { add(message.tree, message.leaf); }

  [[nodiscard]] std::size_t count() const { return count_; }
  /// About the size of the frame.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Whether it draws on so much of the log that nothing more should be added, however small the frame.
  [[nodiscard]] bool is_heavy() const;

  /// Completes and records `handed`, and packs the goods.
  wire::Offset<fb::Goods> hand_over(wire::Builder& builder, Link& link, fb::HandedT handed = {});

 private:
  struct Slice {
    state::TreePtr tree;
    std::vector<wire::Leaf> leaves;
  };
  struct Bundle {
    std::vector<Slice> read;
    std::vector<state::Logged> withheld;
    /// Attachments of which the log has nothing left but what names them.
    std::vector<fb::Binding> trimmed;
  };

  void add_to(Bundle& bundle, const state::TreePtr& tree, wire::Leaf leaf, bool withheld);
  wire::Offset<fb::Bundle> pack(wire::Builder& builder, const Bundle& bundle, std::vector<fb::Run>& read,
                                std::vector<fb::Run>& withheld);
  std::vector<wire::Offset<fb::Certificate>> pack_certificates(wire::Builder& builder, Link& link);

  Context& context_;
  Tags withhold_;
  Bundle messages_;
  Bundle attachments_;
  std::set<Id> attached_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 1024;
  std::size_t log_bytes_ = 0;
};

}  // namespace sealbus::core
