#pragma once

#include <csignal>
#include <nlohmann/json.hpp>

#include "support/bus.hpp"
#include "support/process.hpp"

namespace sealbus::test {

using nlohmann::json;
using Running = std::unique_ptr<Process>;

/// Runs the real program in a bus directory that `sealbus init` made.
class Shell {
 public:
  /// By default with the starter policy. Another needs no `listen`.
  explicit Shell(std::string_view policy = {});

  /// Adds agents whose roles are their names, and starts `sealbus serve`.
  void serve(const Names& agents = {});
  Finished stop_broker();

  /// Returns once it has printed `ready`.
  [[nodiscard]] Running start(Names words, std::string_view ready = {}, Launch launch = {}) const;
  /// Throws, with all that it printed, unless it exits with this status.
  Finished run(const Names& words, int status = 0, const Launch& launch = {}) const;
  /// Adds --json.
  std::vector<json> objects(Names words, int status = 0, const Launch& launch = {}) const;
  json object(const Names& words, int status = 0, const Launch& launch = {}) const;
  std::string id(const Names& words) const { return object(words).at("id"); }

  void write(const std::string& name, std::string_view content) const;
  void write_policy(std::string_view policy) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

 private:
  TempDir folder_;
  std::string endpoint_ = free_endpoint();
  Running broker_;
};

/// Checks the fields that `expected`, a JSON object, names.
void check_fields(const json& object, std::string_view expected);
void check_says(const std::string& text, std::string_view part);
Names payloads(const std::vector<json>& messages);

}  // namespace sealbus::test
