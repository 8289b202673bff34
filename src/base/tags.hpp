#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace sealbus {

/// Comes with any source URI, and with the result of a tool that states no `taints`.
inline constexpr std::string_view external_tag = "external";
/// On a message that no screener could finish with.
inline constexpr std::string_view unscreened_tag = "unscreened";

/// A sorted set of taint tags. Sets are tiny, so a vector beats anything cleverer.
class Tags {
 public:
  Tags() = default;
  Tags(std::initializer_list<std::string_view> names) { add_all(names); }
  explicit Tags(const std::vector<std::string>& names) { add_all(names); }

  void add(std::string_view name) {
    const auto place = std::lower_bound(names_.begin(), names_.end(), name);
    if (place == names_.end() || *place != name) names_.emplace(place, name);
  }
  template <typename Names>
  void add_all(const Names& names) {
    for (const auto& name : names) add(name);
  }
  void clear() { names_.clear(); }

  [[nodiscard]] bool contains(std::string_view name) const {
    return std::binary_search(names_.begin(), names_.end(), name);
  }
  [[nodiscard]] bool includes(const Tags& other) const {
    return std::includes(begin(), end(), other.begin(), other.end());
  }
  [[nodiscard]] bool intersects(const Tags& other) const {
    return std::any_of(begin(), end(), [&](const std::string& name) { return other.contains(name); });
  }
  [[nodiscard]] Tags without(const Tags& other) const {
    Tags rest;
    std::set_difference(begin(), end(), other.begin(), other.end(), std::back_inserter(rest.names_));
    return rest;
  }
  friend Tags operator+(Tags left, const Tags& right) {
    left.add_all(right);
    return left;
  }
  bool operator==(const Tags&) const = default;

  [[nodiscard]] bool empty() const { return names_.empty(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::vector<std::string>::const_iterator begin() const { return names_.begin(); }
  [[nodiscard]] std::vector<std::string>::const_iterator end() const { return names_.end(); }

 private:
  std::vector<std::string> names_;
};

}  // namespace sealbus
