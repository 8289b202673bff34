#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "sealbus/message.hpp"

namespace sealbus::audit {

/// Appends JSON as it goes. A document object for a large trace would cost more than the trace itself.
/// Keys are our own literals, and an item of an array has none.
class JsonWriter {
 public:
  void text(std::string_view key, std::string_view value) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(value, is_plain)) {
      raw(key, "\"");
      json_.append(value) += '"';
    } else {
      raw(key, nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
  }
  void text(std::string_view key, Id id) { text(key, to_string(id)); }
  void number(std::string_view key, std::uint64_t value) { raw(key, std::to_string(value)); }
  void value(std::string_view key, const nlohmann::json& value) { raw(key, value.dump()); }
  void flag(std::string_view key, bool value) { raw(key, value ? "true" : "false"); }

  template <typename Texts>
  void list(std::string_view key, const Texts& values) {
    array(key, [&] {
      for (const auto& value : values) text({}, value);
    });
  }

  // These leave an empty value out.
  void text_if_any(std::string_view key, std::string_view value) {
    if (!value.empty()) text(key, value);
  }
  void text_if_any(std::string_view key, Id id) {
    if (id != Id::none) text(key, id);
  }
  template <typename Texts>
  void list_if_any(std::string_view key, const Texts& values) {
    if (!values.empty()) list(key, values);
  }

  template <typename Fill>
  void object(std::string_view key, Fill fill) {
    raw(key, "{");
    fill();
    json_ += '}';
  }
  template <typename Fill>
  void array(std::string_view key, Fill fill) {
    raw(key, "[");
    fill();
    json_ += ']';
  }
  /// An array of the items that another writer holds.
  void items(std::string_view key, const JsonWriter& other) {
    array(key, [&] { json_ += other.json_; });
  }

  [[nodiscard]] std::size_t size() const { return json_.size(); }
  std::string take() { return std::move(json_); }

 private:
  void raw(std::string_view key, std::string_view value) {
    if (!json_.empty() && json_.back() != '{' && json_.back() != '[') json_ += ',';
    if (!key.empty()) json_.append(1, '"').append(key).append("\":");
    json_ += value;
  }

  std::string json_;
};

}  // namespace sealbus::audit
