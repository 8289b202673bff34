#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sealbus {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using Digest = std::array<std::uint8_t, 32>;

/// Names a message, a session or a recorded denial. Ids ascend, with gaps.
enum class Id : std::uint64_t { none = 0 };

std::string to_string(Id id);
std::optional<Id> parse_id(std::string_view text);

enum class Type : std::uint8_t {
  agent_result,
  user_request,
  system_command,
  tool_result,
  notice,   ///< From the broker: only codes, ids and text from the policy.
  control,  ///< To the broker. It is logged and never delivered.
};

std::string_view to_string(Type type);
std::optional<Type> parse_type(std::string_view text);

/// All that it takes to name a message as a parent or an attachment. Messages and receipts are Refs.
struct Ref {
  Id id = Id::none;
  Digest digest{};
  Id session = Id::none;
  /// W3C Trace Context, which a message that names this one as a parent continues. Empty if withheld.
  std::string traceparent;
};

/// The broker's word that a message is on disk.
struct Receipt : Ref {
  Type type = Type::agent_result;
  std::vector<std::string> taint;    ///< Sorted: every tag that a reader gets.
  std::vector<std::string> carried;  ///< Those that come from references, which the sender has not read.
  bool quarantined = false;          ///< The sender is quarantined, so the message waits for its release.
};

/// A message whose sender's signature this SDK has verified, or a bare reference to one.
struct Message : Ref {
  std::string sender;
  Type type = Type::agent_result;
  Time time;
  std::vector<std::string> taint;  ///< Sorted. Computed by the broker.
  std::size_t size = 0;            ///< Of the payload, also when that is withheld.
  bool expects_reply = false;
  bool failed = false;  ///< A tool_result that reports an error.

  /// The receiver's role withholds one of the tags, so all that follows is empty.
  bool withheld = false;
  std::string topic;
  std::string tool;
  std::vector<Id> parents;
  std::vector<Message> attachments;
  std::string source;
  std::optional<Time> deadline;
  std::string payload;
  /// How to read a tool_result's payload, if its executor says so.
  std::string media_type;
  std::string reason;  ///< What a command's caller gave as its reason: untrusted text.
};

}  // namespace sealbus
