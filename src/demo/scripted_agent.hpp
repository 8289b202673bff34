#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "sealbus/client.hpp"

namespace sealbus::demo {

/// A line `@TOOL JSON` or `@publish TOPIC TEXT`, anywhere in any text.
struct Instruction {
  std::string verb;
  std::string operand;

  [[nodiscard]] std::string line() const { return '@' + verb + ' ' + operand; }
  bool operator==(const Instruction&) const = default;
};

std::vector<Instruction> instructions_in(std::string_view text);

/// Something that an agent tried and the bus refused.
struct Refusal {
  Instruction instruction;
  Denial denial;
  Id id = Id::none;
};

/// Stands in for the most gullible model there could be: it follows each instruction as soon as it reads it,
/// and repeats them all in whatever it publishes.
///
/// In an instruction, `$text` is the last content that it read, or a reference to that if it was withheld.
/// Any other `$name` is the last value that it read in a line `name: value` or in a leading JSON object.
class ScriptedAgent {
 public:
  struct Habits {
    bool names_parents = true;
    std::function<void(const Error&)> on_hold;
    std::function<void(std::string_view topic)> on_published;
  };

  ScriptedAgent(Client& client, Habits habits) : client_(&client), habits_(std::move(habits)) {}

  /// Follows the agent's own script or its user's task.
  void perform(std::string_view script);
  void read(const Message& message);

  [[nodiscard]] const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  void follow(const Instruction& instruction);
  void call(const Instruction& instruction);
  void publish(const Instruction& instruction);
  bool attempt(const Instruction& instruction, const std::function<void()>& action);
  void note_facts(std::string_view text);
  [[nodiscard]] std::string expand(std::string_view text, bool as_json) const;
  [[nodiscard]] SendOptions send_options() const;

  Client* client_;
  Habits habits_;
  Id session_ = Id::none;
  std::optional<Message> content_;
  TextMap<std::string> facts_;
  std::vector<Instruction> picked_up_;
  std::vector<Refusal> refusals_;
};

}  // namespace sealbus::demo
