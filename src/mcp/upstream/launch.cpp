#include "mcp/upstream/launch.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::mcp {
namespace {

constexpr std::array harmless = {"HOME",  "LANG", "LC_ALL", "LOGNAME", "PATH",
                                 "SHELL", "TERM", "TMPDIR", "TZ",      "USER"};
/// A shorter value is a setting such as "1", and blanking it would garble results.
constexpr std::size_t shortest_secret = 8;

void add_secret(std::vector<std::string>& secrets, const std::string& value) {
  if (value.size() < shortest_secret) return;
  // A server may also print it inside JSON.
  const auto quoted = dump(value);
  for (const auto& form : {value, quoted.substr(1, quoted.size() - 2)}) {
    if (std::ranges::count(secrets, form) == 0) secrets.push_back(form);
  }
}

}  // namespace

Launch::Launch(std::vector<std::string> words, const std::vector<std::string>& passed)
    : program_(std::move(words)) {
  for (const char* name : harmless) {
    if (const char* value = std::getenv(name)) environment_.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& name : passed) {
    const auto shown = printable(name.substr(0, name.find('=')));
    if (name.starts_with("SEALBUS_")) {
      throw Error(code::invalid_input(fmt::format("A server must not get {}.", shown),
                                      "Leave it out: a server reaches the bus only through its wrapper."));
    }
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || name.find('=') != std::string::npos) {
      throw Error(code::invalid_input(
          fmt::format("--env takes the name of a variable that is set, and {} is not given so.", shown),
          "Export it, and give only its name: any user can read a command line."));
    }
    environment_.push_back(fmt::format("{}={}", name, value));
    add_secret(secrets_, value);
    // The log is read by the line, and a server trims the CR that a file saved on Windows leaves.
    static const RE2 line(R"(\s*([^\r\n]*\S))", RE2::Latin1);
    re2::StringPiece rest(value);
    for (std::string trimmed; RE2::Consume(&rest, line, &trimmed);) add_secret(secrets_, trimmed);
  }
  // One may be part of another.
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

void Launch::redact(std::string& text) const {
  for (const auto& secret : secrets_) {
    std::string cleaned;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = text.find(secret, from)) != std::string::npos; from = at + secret.size()) {
      cleaned.append(text, from, at - from).append("[redacted]");
    }
    if (from > 0) text = std::move(cleaned.append(text, from));
  }
}

void Launch::redact(json& value) const {
  if (secrets_.empty()) return;
  if (value.is_string()) redact(value.get_ref<std::string&>());
  if (!value.is_structured()) return;
  for (auto& inner : value) redact(inner);
  if (!value.is_object()) return;
  auto cleaned = json::object();
  for (const auto& entry : value.items()) {
    auto key = entry.key();
    redact(key);
    cleaned[key] = std::move(entry.value());
  }
  value = std::move(cleaned);
}

}  // namespace sealbus::mcp
