#pragma once

#include <algorithm>
#include <mutex>
#include <ostream>

#include "support/bus.hpp"

namespace sealbus::test {

inline const Names clean;

/// The text of a file in the source tree.
std::string source_file(const std::string& path);
/// A JSON object of strings. A value that begins with '{' is JSON already.
std::string object(const std::vector<std::pair<std::string, std::string>>& members);
std::string ref_to(const Ref& message);
inline bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// Sends the operator's request, and returns the answer's JSON.
std::string order(Bus& bus, std::string_view verb, std::string_view arguments = "{}");
/// Waits until `status` has the count, such as "queued", at this value.
void await_count(Bus& bus, const std::string& name, int value);
void rotate_key(Bus& bus, const std::string& agent);
void remove_agent(Bus& bus, const std::string& agent);

/// One message as the database has it.
struct Record {
  Id id;
  std::string subject;
  std::string payload;
  std::string verdict;
  Denial why;
};
/// Stops the broker and reads its log.
std::vector<Record> read_log(Bus& bus);

/// Serves a tool and keeps each command that it ran. By default it answers with the arguments.
class Tool {
 public:
  Tool(Bus& bus, const std::string& name, ToolHandler handler = {}, const std::string& agent = "worker");

  [[nodiscard]] std::vector<Command> ran() const;
  [[nodiscard]] std::size_t runs() const { return ran().size(); }

 private:
  mutable std::mutex mutex_;
  std::vector<Command> ran_;
  Executor executor_;
};

/// A call that goes on while the test does something else.
class PendingCall {
 public:
  PendingCall(Client& caller, std::string tool, std::string arguments, SendOptions options = {});

  /// Waits for the result, or throws the call's Error.
  Message get();

 private:
  Message result_;
  std::exception_ptr error_;
  std::jthread thread_;
};

/// Makes a call that must be held, and returns its `awaiting_approval` without waiting any longer.
Error held_call(Client& caller, std::string_view tool, std::string_view arguments, SendOptions options = {});

}  // namespace sealbus::test

template <>
struct doctest::StringMaker<sealbus::test::Names> {
  static String convert(const sealbus::test::Names& names) {
    std::string text = "{";
    for (const auto& name : names) text += ' ' + name;
    return (text + " }").c_str();
  }
};
