#include "audit/request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"

namespace sealbus::audit {
namespace {

void require(bool holds, std::string_view key, std::string_view kind, std::string_view remedy) {
  if (!holds)
    throw Error(code::invalid_input(fmt::format("`{}` must be {}.", key, kind), std::string(remedy)));
}

}  // namespace

Request::Request(std::string_view json) : json_(nlohmann::json::parse(json, nullptr, false)) {
  require(json_.is_object(), "arguments", "a JSON object", "See docs/protocol.md.");
}

bool Request::has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }

std::string Request::text(const char* key) const {
  require(has(key) && json_[key].is_string(), key, "a string", "See docs/protocol.md.");
  return json_[key];
}

std::string Request::name(const char* key) const {
  auto value = text(key);
  require(is_name(value), key, "a valid name", name_rule);
  return value;
}

Id Request::id(const char* key) const {
  const auto parsed = parse_id(text(key));
  require(parsed.has_value(), key, "an id", "Give the digits that a receipt, a message or a denial shows.");
  return parsed.value_or(Id::none);
}

std::vector<Id> Request::ids(const char* key) const {
  require(has(key) && json_[key].is_array(), key, "a list of ids", "See docs/protocol.md.");
  std::vector<Id> ids;
  for (const auto& item : json_[key]) {
    const auto parsed = item.is_string() ? parse_id(item.get_ref<const std::string&>()) : std::nullopt;
    require(parsed.has_value(), key, "a list of ids", "Write each as a string of digits.");
    ids.push_back(parsed.value_or(Id::none));
  }
  return ids;
}

std::vector<std::string> Request::texts(const char* key) const {
  if (!has(key)) return {};
  const auto& items = json_[key];
  require(items.is_array() &&
              std::all_of(items.begin(), items.end(), [](const auto& item) { return item.is_string(); }),
          key, "an array of strings", "See docs/protocol.md.");
  return items.get<std::vector<std::string>>();
}

Duration Request::duration(const char* key, Duration longest) const {
  if (!has(key)) return Duration::zero();
  const auto& value = json_[key];
  require(
      value.is_number_unsigned() && value.get<std::uint64_t>() <= static_cast<std::uint64_t>(longest.count()),
      key, fmt::format("a whole number from 0 to {}", longest.count()), "See docs/protocol.md.");
  return Duration(value.get<std::int64_t>());
}

Time Request::time(const char* key, Time by_default) const {
  // Past the year 9999, and far from overflowing.
  constexpr Duration latest = 100 * limits::longest_duration;
  return has(key) ? Time(duration(key, latest)) : by_default;
}

std::string Request::with(const char* key, Id id) const {
  auto changed = json_;
  changed[key] = to_string(id);
  return changed.dump();
}

bool Request::flag(const char* key) const {
  require(!has(key) || json_[key].is_boolean(), key, "true or false", "See docs/protocol.md.");
  return has(key) && json_[key].get<bool>();
}

std::size_t Request::limit(std::size_t by_default) const {
  if (!has("limit")) return by_default;
  const auto& value = json_["limit"];
  require(value.is_number_unsigned() && value >= 1 && value <= limits::report_items, "limit",
          fmt::format("a whole number from 1 to {}", limits::report_items), "Leave it out for the default.");
  return value;
}

}  // namespace sealbus::audit
