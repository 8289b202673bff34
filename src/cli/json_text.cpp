#include "cli/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace sealbus::cli {
namespace {

constexpr auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte < 0x7f; };
constexpr auto is_literal = [](char byte) { return is_plain(byte) && byte != '"' && byte != '\\'; };

/// Removes and returns the bytes at the front that pass the test.
template <typename Test>
std::string_view take_while(std::string_view& text, Test test) {
  const auto run = text.substr(0, std::ranges::find_if_not(text, test) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

/// Moves the controls and non-ASCII text at the front of `text` into a JSON string.
void move_unusual(std::string& out, std::string_view& text) {
  const auto run = take_while(text, std::not_fn(is_plain));
  if (printable(run) == run) {
    out += run;
    return;
  }
  const auto quoted = nlohmann::json(run).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  out.append(quoted, 1, quoted.size() - 2);
}

}  // namespace

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  while (out += take_while(text, is_literal), !text.empty()) {
    if (is_plain(text.front()) || text.front() == '\n') {
      out += '\\';
      out += text.front() == '\n' ? 'n' : text.front();
      text.remove_prefix(1);
    } else {
      move_unusual(out, text);
    }
  }
  out += '"';
}

std::string visible_json(std::string_view json) {
  std::string out;
  while (!json.empty()) {
    out += take_while(json, is_plain);
    move_unusual(out, json);
  }
  return out;
}

}  // namespace sealbus::cli
