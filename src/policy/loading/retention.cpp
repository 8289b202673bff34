#include <charconv>

#include "base/limits.hpp"
#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

std::optional<Duration> read_age(const Setting& setting) {
  const auto text = setting.text();
  const auto age = text ? parse_duration(*text) : std::nullopt;
  if (!text || (age && *age >= std::chrono::seconds(1))) return age;
  setting.error("is not an age of a second or more", R"(Write it with its unit, such as "12h" or "30d".)");
  return std::nullopt;
}

std::optional<std::uint64_t> read_size(const Setting& setting) {
  const auto text = setting.text();
  if (!text) return std::nullopt;
  const std::string_view rest = *text;
  std::uint32_t number = 0;
  const auto digits = std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data();
  auto unit = rest.substr(digits);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (number > 0 && unit == "MiB") return std::uint64_t{number} * limits::mib;
  if (number > 0 && unit == "GiB") return std::uint64_t{number} * 1024 * limits::mib;
  setting.error("is not a size", R"(Write a whole number of MiB or GiB, such as "500MiB" or "20GiB".)");
  return std::nullopt;
}

}  // namespace

Retention read_retention(const Setting& table) {
  table.allow_only({"payloads", "lineage", "max_size", "backlog"});
  const Retention retention{read_age(table["payloads"]), read_age(table["lineage"]),
                            read_size(table["max_size"]), table["backlog"].choice({"keep", "drop"}) == 1U};
  if (retention.payloads && retention.lineage && *retention.lineage < *retention.payloads) {
    table["lineage"].error("is shorter than retention.payloads",
                           "A payload goes with its lineage at the latest: keep lineage at least as long.");
  }
  return retention;
}

}  // namespace sealbus::policy
