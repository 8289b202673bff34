#include "base/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus {
namespace {

bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// One pass, since every hop checks every message's topic.
bool is_dotted(std::string_view text, bool wildcards) {
  if (text.size() > limits::topic_bytes) return false;
  bool is_ascii = true;
  bool starts_word = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    if (c <= ' ' || c == 0x7f || (c == '.' && starts_word)) return false;
    if (c == '*' || c == '>') {
      const bool ends_word = at + 1 == text.size() || (c == '*' && text[at + 1] == '.');
      if (!wildcards || !starts_word || !ends_word) return false;
    }
    is_ascii = is_ascii && c < 0x80;
    starts_word = c == '.';
  }
  return !starts_word && (is_ascii || is_utf8(text));
}

}  // namespace

std::string_view take_word(std::string_view& rest) {
  const auto word = rest.substr(0, rest.find('.'));
  rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  return word;
}

bool is_name(std::string_view text) {
  return !text.empty() && text.size() <= limits::name_bytes && starts_name(text.front()) &&
         std::ranges::all_of(text, [](char c) { return starts_name(c) || c == '-' || c == '.'; }) &&
         text.back() != '.' && text.find("..") == std::string_view::npos;
}

void require_agent_name(std::string_view text) {
  if (!is_name(text)) {
    throw Error(code::invalid_input(fmt::format("\"{}\" is not a valid name.", printable(text)),
                                    std::string(name_rule)));
  }
  if (text == operator_name || text == broker_name) {
    throw Error(code::invalid_input(fmt::format("The name {} is reserved.", text), "Name an agent."));
  }
}

bool is_topic(std::string_view text) { return is_dotted(text, false); }
bool is_pattern(std::string_view text) { return is_dotted(text, true); }

bool covers(std::string_view pattern, std::string_view narrower) {
  while (!pattern.empty() && !narrower.empty()) {
    const auto wide = take_word(pattern);
    const auto narrow = take_word(narrower);
    if (wide == ">") return true;
    if (narrow == ">" || (wide != "*" && wide != narrow)) return false;
  }
  return pattern.empty() && narrower.empty();
}

bool overlap(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    const auto first = take_word(left);
    const auto second = take_word(right);
    if (first == ">" || second == ">") return true;
    if (first != second && first != "*" && second != "*") return false;
  }
  return left.empty() && right.empty();
}

}  // namespace sealbus
