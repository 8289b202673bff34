#include <re2/re2.h>

#include "policy/loading/sections.hpp"

namespace sealbus::policy {

std::optional<Cluster> read_cluster(const Setting& table, const Policy& policy) {
  if (!table) return std::nullopt;
  table.allow_only({"database", "lease", "single_server"});
  Cluster cluster;
  cluster.database = table["database"].text().value_or("");
  cluster.lease = table["lease"].duration().value_or(cluster.lease);
  cluster.single_server = table["single_server"].flag().value_or(false);

  // In libpq's two forms: keywords, and a URI.
  static const RE2 password(R"(password\s*=|://[^/@]*:[^/@]*@)");
  if (cluster.database.empty()) {
    table.error("names no database",
                R"(Add a libpq connection string, such as database = "service=sealbus".)");
  } else if (RE2::PartialMatch(cluster.database, password)) {
    table["database"].error("holds a password, and the policy's text is logged",
                            "Put it in libpq's passfile or service file, or in PGPASSWORD.");
  }
  if (cluster.lease < std::chrono::seconds(1) || cluster.lease > std::chrono::minutes(1))
    table["lease"].error("is not between a second and a minute", R"(The default is "2s".)");
  if (policy.advertise.empty())
    table.error("needs the nodes' addresses", "List them all as `advertise` under [broker].");
  return cluster;
}

}  // namespace sealbus::policy
