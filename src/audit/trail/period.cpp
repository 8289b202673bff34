#include "audit/trail/period.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>

#include "base/text.hpp"

namespace sealbus::audit {
namespace {

std::optional<Time> parse_timestamp(std::string_view text) {
  using namespace std::chrono;
  static const RE2 shape(
      R"((\d{4})-(\d\d)-(\d\d)(?:[Tt ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?)"
      R"((?:[Zz]|([+-])([01]\d|2[0-3]):?([0-5]\d))?)?)");
  std::array<std::string, 10> parts;
  auto& [y, m, d, hour, minute, second, fraction, sign, zone_hour, zone_minute] = parts;
  if (!RE2::FullMatch({text.data(), text.size()}, shape, &y, &m, &d, &hour, &minute, &second, &fraction,
                      &sign, &zone_hour, &zone_minute)) {
    return std::nullopt;
  }
  const auto number = [](const std::string& digits) { return std::stoi('0' + digits); };
  const auto date = year(number(y)) / number(m) / number(d);
  if (!date.ok()) return std::nullopt;
  fraction.resize(3, '0');
  const auto offset = hours(number(zone_hour)) + minutes(number(zone_minute));
  return sys_days(date) + hours(number(hour)) + minutes(number(minute)) + seconds(number(second)) +
         milliseconds(number(fraction)) + (sign == "-" ? offset : -offset);
}

}  // namespace

std::optional<Time> parse_moment(std::string_view text, Time now) {
  const auto ago = text == "now" ? Duration::zero() : parse_duration(text);
  const auto time = ago ? now - *ago : parse_timestamp(text);
  return time ? std::optional(std::max(*time, Time())) : std::nullopt;
}

}  // namespace sealbus::audit
