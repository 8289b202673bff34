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
  /// False if it is left out.
  [[nodiscard]] bool flag(const char* key) const;
  /// The most items that the report may list.
  [[nodiscard]] std::size_t limit(std::size_t by_default) const;
  [[nodiscard]] const nlohmann::json& json() const { return json_; }

 private:
  nlohmann::json json_;
};

}  // namespace sealbus::audit
