#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "broker/bus_directory.hpp"
#include "sealbus/client.hpp"

namespace sealbus::admin {
class Operator;
}

namespace sealbus::cli {

/// What the user gave a command, under the names that the command declared, such as "TOPIC" or "--count".
/// A value of the wrong form throws `invalid_input`.
class Invocation {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit Invocation(Values values) : values_(std::move(values)) {}

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  /// Empty if it was not given.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] Id id(std::string_view name) const;
  [[nodiscard]] std::vector<Id> ids(std::string_view name) const;
  [[nodiscard]] Duration duration(std::string_view name) const;
  [[nodiscard]] Time time(std::string_view name) const;
  [[nodiscard]] std::uint64_t number(std::string_view name, std::uint64_t least = 0,
                                     std::uint64_t most = UINT64_MAX) const;
  /// Throws `invalid_input`, saying what the value must be.
  [[noreturn]] void expected(std::string_view name, std::string_view what) const;

  [[nodiscard]] broker::BusDirectory bus() const;
  /// Connects with the key that --as names, which it requires.
  [[nodiscard]] Client agent() const;
  /// Connects with the key that --as names, else the operator's. It works while no broker runs.
  [[nodiscard]] admin::Operator admin() const;
  /// The same, for a request that only a running broker can answer.
  [[nodiscard]] admin::Operator live_admin() const;
  /// The key that an option names. Empty if it was not given.
  [[nodiscard]] std::filesystem::path key_file(std::string_view option = "--as") const;

 private:
  Values values_;
};

}  // namespace sealbus::cli
