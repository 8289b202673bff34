#pragma once

#include <map>
#include <optional>

#include "console/inbox.hpp"
#include "console/live_trail.hpp"
#include "console/presence.hpp"

namespace sealbus::console {

struct Credentials {
  admin::BusDirectory bus;
  std::filesystem::path operator_key;
  /// Empty for a console without an inbox.
  std::filesystem::path approver_key;
};

/// The command line's own formats, so that the two never differ.
struct Formats {
  Inbox::Describe hold;
  std::string csv_heading;
  std::function<std::string(const nlohmann::json& row)> csv_row;
};

/// All that the page may ask for. docs/console.md lists the verbs.
class Api {
 public:
  /// Needs a running broker.
  Api(const Credentials& credentials, Formats formats);

  /// Throws `not_found` for a verb that is not the console's.
  nlohmann::json call(std::string_view verb, const nlohmann::json& arguments, const std::stop_token& stop);

 private:
  nlohmann::json live(const nlohmann::json& arguments);
  nlohmann::json csv(const nlohmann::json& filters, const std::stop_token& stop);
  Inbox& inbox();

  Formats formats_;
  admin::Operator admin_;
  Presence presence_;
  std::optional<Inbox> inbox_;
  std::map<std::string, LiveTrail> trails_;
};

}  // namespace sealbus::console
