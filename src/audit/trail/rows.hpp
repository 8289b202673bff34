#pragma once

#include "audit/json_writer.hpp"
#include "audit/trace/records.hpp"
#include "audit/trail/inputs.hpp"
#include "audit/trail/walk.hpp"

namespace sealbus::audit::trail {

/// Gathers the rows of one page.
class Rows {
 public:
  /// With `full`, payloads are cut only where they would burst the page.
  Rows(Archive& archive, Inputs& inputs, bool full)
      : records_(archive, Id::none), inputs_(inputs), full_(full) {}

  void add(const Occurrence& occurrence);
  /// A command again, now that it has ended.
  void add_outcome(const Occurrence& command);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const JsonWriter& json() const { return out_; }

 private:
  void add(const Occurrence& occurrence, std::string_view kind);
  void describe_message(const state::Logged& message);
  void describe_payload(const state::Logged& message);
  void describe_inputs(const state::Logged& message);
  void describe_command(const state::Logged& command);
  void describe_refusal(const fb::Refused& refused);

  Records records_;
  Inputs& inputs_;
  bool full_;
  JsonWriter out_;
  std::size_t count_ = 0;
};

}  // namespace sealbus::audit::trail
