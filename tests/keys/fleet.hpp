#pragma once

#include "admin/succession.hpp"
#include "audit/verify/verify.hpp"
#include "bus/news.hpp"

namespace sealbus::test {

namespace fs = std::filesystem;
using nlohmann::json;

/// A bus, and a folder that stands for the other hosts.
struct Fleet : News {
  Fleet() : News("roles.caller.tools.idle = {}\ntools.idle.taints = []\n") {}

  [[nodiscard]] identity::BusCard card() const {
    return identity::load_bus_card(bus.directory().card_file());
  }
  [[nodiscard]] fs::path away(const std::string& name) const { return elsewhere.path() / (name + ".key"); }
  static std::string key_in(const fs::path& file) {
    return to_string(identity::load_key_file(file).key.id());
  }

  /// An agent whose secret the bus's directory has never held.
  fs::path remote(const std::string& name, const std::string& role = "writer",
                  std::optional<Duration> renew = {}) {
    bus.admin().add_agent(name, role,
                          {.public_key = admin::create_key(card(), name, away(name)), .renew = renew});
    return away(name);
  }

  fs::path copy(const fs::path& file, const std::string& name) const {
    fs::copy_file(file, away(name));
    return away(name);
  }

  std::string token(admin::TokenOptions options = {}) {
    if (options.role.empty()) options.role = "writer";
    return identity::write_token(bus.admin().add_token(options));
  }

  /// Who `key status` lists, with what each lacks first.
  Names behind() {
    Names names;
    const auto status = bus.ask("key.status");
    for (const auto& row : status.at("behind"))
      names.push_back(row.at("name").get<std::string>() + ": " + row.at("lacks").at(0).get<std::string>());
    return names;
  }

  std::string state_of(const std::string& name) {
    return bus.ask("key.list", {{"name", name}}).at("keys").back().at("state");
  }

  /// Has the role's agents renew, and brings this one in for that.
  void renew(const fs::path& file, const std::string& role = "writer") {
    bus.admin().rotate_fleet(role, 5min);
    const auto before = key_in(file);
    const Client client(file);
    REQUIRE(key_in(file) != before);
  }

  void check_log(const identity::BusCard& with) {
    bus.ask("checkpoint");
    CHECK(audit::verify_log(bus.directory().data() / "db", with).problems == Names{});
  }

  TempDir elsewhere;
};

}  // namespace sealbus::test
