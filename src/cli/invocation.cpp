#include "cli/invocation.hpp"

#include <fmt/format.h>

#include <charconv>

#include "admin/operator.hpp"
#include "base/clock.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::cli {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view value, std::string_view what) {
  throw Error(code::invalid_input(fmt::format("{} cannot be \"{}\".", name, printable(value)),
                                  fmt::format("Give {}.", what)));
}

Id to_id(std::string_view name, std::string_view text) {
  const auto id = parse_id(text);
  if (!id) refuse(name, text, "an id, as a receipt or a message shows it");
  return *id;
}

}  // namespace

std::vector<std::string> Invocation::texts(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Invocation::text(std::string_view name) const { return has(name) ? texts(name).back() : ""; }

Id Invocation::id(std::string_view name) const { return to_id(name, text(name)); }

std::vector<Id> Invocation::ids(std::string_view name) const {
  std::vector<Id> ids;
  for (const auto& text : texts(name)) ids.push_back(to_id(name, text));
  return ids;
}

Duration Invocation::duration(std::string_view name) const {
  const auto duration = parse_duration(text(name));
  if (!duration) expected(name, "a duration with its unit, such as 250ms, 5s, 1h30m or 7d");
  return *duration;
}

Time Invocation::time(std::string_view name) const {
  const auto time = parse_time(text(name), wall_clock());
  if (!time)
    expected(name, "a time with its zone, such as 2027-01-02T12:00:00Z, or how long ago, such as 2h");
  return *time;
}

std::uint64_t Invocation::number(std::string_view name, std::uint64_t least, std::uint64_t most) const {
  const auto digits = text(name);
  const char* const last = digits.data() + digits.size();
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  if (error != std::errc{} || end != last || number < least || number > most) {
    expected(name, most == UINT64_MAX ? fmt::format("a whole number, {} or more", least)
                                      : fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

void Invocation::expected(std::string_view name, std::string_view what) const {
  refuse(name, text(name), what);
}

broker::BusDirectory Invocation::bus() const {
  if (has("--dir") && text("--dir").empty()) expected("--dir", "a folder");
  if (has("--dir")) return {text("--dir")};
  const char* const from_environment = std::getenv("SEALBUS_DIR");
  return {from_environment != nullptr && *from_environment != '\0' ? from_environment : "."};
}

std::filesystem::path Invocation::key_file(std::string_view option) const {
  if (!has(option)) return {};
  auto who = text(option);
  if (who.empty()) expected(option, "an agent's name or a key file's path");
  if (who.find('/') != std::string::npos || who.ends_with(".key")) return who;

  auto file = bus().key_file(who);
  if (std::filesystem::exists(file)) return file;
  if (std::filesystem::is_regular_file(who)) return who;
  // Says that there is no bus, if that is why there is no key.
  if (!std::filesystem::exists(bus().keys())) static_cast<void>(bus().read_policy());
  throw Error(code::unknown_agent(
      fmt::format("There is no key file {}.", printable(file.lexically_normal().string())),
      fmt::format("Run `sealbus agent add {} --role ROLE`, or give {} a key file's path.", printable(who),
                  option)));
}

Client Invocation::agent() const {
  if (!has("--as")) {
    throw Error(code::invalid_input("This command acts as an agent, and none was named.",
                                    "Add --as NAME. `sealbus agent list` shows the names."));
  }
  return admin::connect(bus(), key_file());
}

admin::Operator Invocation::admin() const {
  return admin::Operator(bus(), admin::Operator::Needs::data, key_file());
}

admin::Operator Invocation::live_admin() const {
  return admin::Operator(bus(), admin::Operator::Needs::running_broker, key_file());
}

}  // namespace sealbus::cli
