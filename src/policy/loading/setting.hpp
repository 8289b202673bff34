#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/load.hpp"
#include "policy/wording.hpp"

namespace toml {
inline namespace v3 {
class node;
}
}  // namespace toml

namespace sealbus::policy {

/// What reading one file has turned up.
struct Report {
  /// For a scope, which an agent wrote. Only its first mistake is kept, and it may hold only so much.
  bool untrusted = false;
  std::vector<Finding> findings;
  /// Each tag, and the line that first names it.
  TextMap<std::uint32_t> tags;
  std::size_t rules = 0;
  std::size_t patterns = 0;

  /// A suggestion never quotes the file and makes sense alone: it is all that a scope's denial shows.
  void error(std::uint32_t line, std::string message, std::string suggestion);
  void warn(std::uint32_t line, std::string message, std::string suggestion);
  [[nodiscard]] bool failed() const;
};

/// A place in a TOML file, which may be empty. Asking for the wrong type reports a mistake and yields
/// nothing.
class Setting {
 public:
  /// Calls `read` with the top of the file, unless that is not TOML. `prefix` begins every key.
  static void parse(std::string_view toml, std::size_t limit, std::string prefix, Report& report,
                    const std::function<void(const Setting&)>& read);

  explicit operator bool() const { return node_ != nullptr; }
  Setting operator[](std::string_view name) const;

  /// Reports each key of this table that is not listed.
  void allow_only(const Names& known) const;
  [[nodiscard]] std::vector<Setting> members() const;
  [[nodiscard]] std::vector<Setting> items() const;
  /// Like items(), for a list that would allow nothing if it were empty.
  [[nodiscard]] std::vector<Setting> choices() const;

  [[nodiscard]] bool is_flag() const;
  [[nodiscard]] std::optional<bool> flag() const;
  [[nodiscard]] std::optional<std::string> text() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::uint32_t> count(std::uint32_t least = 0) const;
  /// A length of time above zero.
  [[nodiscard]] std::optional<Duration> duration() const;
  /// A number of bytes above zero, written with its unit.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  [[nodiscard]] std::optional<Literal> literal() const;
  /// The index in `known` of this string.
  [[nodiscard]] std::optional<std::size_t> choice(const Names& known) const;
  /// A string that is fit to name a tag, store or tool.
  [[nodiscard]] std::optional<std::string> identifier() const;
  [[nodiscard]] Tags tags() const;

  /// `problem` continues a sentence that begins with the key.
  void error(std::string_view problem, std::string suggestion) const;
  void warn(std::string_view problem, std::string suggestion) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::uint32_t line() const { return line_; }
  [[nodiscard]] Report& report() const { return *report_; }

 private:
  Setting(const toml::node* node, std::string name, std::string key, std::uint32_t line, Report& report);
  bool expect(bool right_type, std::string_view wanted) const;

  const toml::node* node_;
  std::string name_;
  std::string key_;
  std::uint32_t line_;
  Report* report_;
};

}  // namespace sealbus::policy
