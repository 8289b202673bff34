#include "mcp/upstream/launch.hpp"

#include <fmt/format.h>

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
    if (std::string_view(value).size() < shortest_secret) continue;
    // A server may also print it inside JSON.
    const auto quoted = dump(value);
    secrets_.insert(secrets_.end(), {value, quoted.substr(1, quoted.size() - 2)});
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
