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
  const auto size = setting.size();
  if (!size || *size >= limits::mib) return size;
  setting.error("is not a size of 1MiB or more",
                R"(Write a whole number of MiB or GiB, such as "500MiB" or "20GiB".)");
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
