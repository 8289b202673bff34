// A command's arguments and MCP's messages, each against a second parser.
#include <sys/mman.h>
#include <unistd.h>

#include "arguments/references.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "mcp/protocol/lines.hpp"
#include "mcp/protocol/rpc.hpp"

namespace sealbus::fuzz {
namespace {

using arguments::Kind;
using nlohmann::json;

constexpr std::string_view attached_text = "a \"quoted\" }\\ text";

/// With `resolved`, each reference must have become the attached text.
bool agrees(const arguments::Value& ours, const json& theirs, bool resolved) {
  if (ours.reference != Id::none) {
    return resolved ? theirs == attached_text : theirs == json{{"$ref", to_string(ours.reference)}};
  }
  switch (ours.kind) {
    case Kind::null:
      return theirs.is_null();
    case Kind::boolean:
      return theirs == (ours.number != 0);
    case Kind::integer:
    case Kind::fraction:
      return theirs == ours.number && theirs.is_number_integer() == (ours.kind == Kind::integer);
    case Kind::string:
      return theirs == ours.text;
    default:
      break;
  }
  const bool is_array = ours.kind == Kind::array;
  if (!(is_array ? theirs.is_array() : theirs.is_object()) || theirs.size() != ours.children.size())
    return false;
  for (std::size_t index = 0; index < theirs.size(); ++index) {
    const auto& child = ours.children[index];
    if (!agrees(child, is_array ? theirs.at(index) : theirs.at(std::string(child.key)), resolved))
      return false;
  }
  return true;
}

Seeds argument_seeds() {
  return {
      R"({"path": "/shared/a.txt", "amount": 120, "rate": -1.5e3, "dry": true, "note": null})",
      R"({"to": ["a\u00e9\n", "\ud83d\ude00", false], "body": {"$ref": "1000"}, "more": {"deep": [[], {}]}})"};
}

bool check_arguments(std::string_view input) {
  const auto document = arguments::Document::read(input);
  if (!document) return false;
  expect(json::accept(input) && agrees(document->root, json::parse(input), false),
         "another parser reads accepted arguments alike");
  const auto canonical = arguments::canonical_json(input).or_throw();
  expect(arguments::canonical_json(canonical).or_throw() == canonical, "canonical JSON has one spelling");

  std::vector<Message> attachments;
  for (const Id id : arguments::referenced_ids(input)) {
    attachments.emplace_back().id = id;
    attachments.back().payload = attached_text;
  }
  expect(
      agrees(document->root, json::parse(arguments::resolve_references(input, attachments).or_throw()), true),
      "resolving changes the references and nothing else");
  return true;
}

Seeds mcp_seeds() {
  return {
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":{"to":"a}"} }})",
      "\xef\xbb\xbf{\"id\":\"\\ud83d\",\"params\":{\"arguments\":null}}\r\n\n[1.5,\"\\ud83d\\ude00\"]\n"};
}

bool check_mcp_message(std::string_view line) {
  const auto message = mcp::parse(line);
  if (message.is_discarded()) return false;
  const auto written = mcp::dump(message);
  expect(written.find('\n') == std::string::npos && mcp::parse(written) == message,
         "a message is written as one line that reads the same");
  const auto sent = mcp::arguments_as_sent(line);
  const auto& meant = mcp::member(mcp::member(message, "params"), "arguments");
  expect(!sent || mcp::parse(*sent) == (meant.is_null() ? json::object() : meant),
         "the gate judges the arguments that the request has");
  return true;
}

bool check_mcp_lines(std::string_view input) {
  constexpr std::size_t limit = 512;
  static const int file = ::memfd_create("lines", MFD_CLOEXEC);
  expect(::ftruncate(file, 0) == 0 && ::pwrite(file, input.data(), input.size(), 0) == std::ssize(input) &&
             ::lseek(file, 0, SEEK_SET) == 0,
         "the input can be put in a file");

  auto lines = split(input, '\n');
  std::erase_if(
      lines, [](auto line) { return line.size() <= limit && line.find_first_not_of(" \t\r") == line.npos; });
  mcp::LineReader reader(file, limit);
  std::size_t count = 0;
  bool accepted = true;
  for (bool more = true; more;) {
    more = reader.read();
    while (const auto line = reader.next()) {
      const auto expected = lines.at(count++);
      expect(line->is_too_long ? expected.size() > limit : line->text == without_bom(expected),
             "a line comes whole, or is reported as too long");
      accepted = check_mcp_message(line->text) && accepted;
    }
  }
  expect(count == lines.size(), "no line is lost");
  return accepted;
}

const Enlist commands("arguments", {check_arguments, argument_seeds});
const Enlist mcp_lines("mcp", {check_mcp_lines, mcp_seeds});

}  // namespace
}  // namespace sealbus::fuzz
