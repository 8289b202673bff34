#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sealbus/message.hpp"

namespace sealbus::audit {

/// A report's arguments. Each getter throws `invalid_input` for one that is missing or of the wrong kind.
class Request {
 public:
  explicit Request(std::string_view json);

  [[nodiscard]] bool has(const char* key) const;
  [[nodiscard]] std::string text(const char* key) const;
  [[nodiscard]] std::string name(const char* key) const;
  [[nodiscard]] Id id(const char* key) const;
  [[nodiscard]] std::vector<Id> ids(const char* key) const;
  /// None if it is left out.
  [[nodiscard]] std::vector<std::string> texts(const char* key) const;
  /// In milliseconds. Zero if it is left out.
  [[nodiscard]] Duration duration(const char* key, Duration longest) const;
  [[nodiscard]] Time time(const char* key, Time by_default) const;
  /// The same arguments as JSON, but for this one.
  [[nodiscard]] std::string with(const char* key, Id id) const;
  /// False if it is left out.
  [[nodiscard]] bool flag(const char* key) const;
  /// The most items that the report may list.
  [[nodiscard]] std::size_t limit(std::size_t by_default) const;
  [[nodiscard]] const nlohmann::json& json() const { return json_; }

 private:
  nlohmann::json json_;
};

}  // namespace sealbus::audit
