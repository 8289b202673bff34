#pragma once

#include "mcp/protocol/rpc.hpp"

namespace sealbus::mcp {

/// A TOML string of one line. What a reader would not see becomes a visible escape, and it is cut if long.
std::string toml_prose(std::string_view text);
/// For text that has no control characters.
std::string toml_key(std::string_view name);
std::string toml_list(const std::vector<std::string>& texts);

/// A tool's argument rules, drafted from its JSON Schema, which may be hostile or nonsense.
class RuleDraft {
 public:
  RuleDraft(const json& schema, const std::vector<std::string>& folders);

  /// Lines such as `args.path.type = "string"`.
  std::string text;
  /// The keys of the rules for paths, such as `args.path`.
  std::vector<std::string> paths;
  bool has_url = false;

 private:
  void add_members(const std::string& key, const json& schema, std::size_t depth);
  void add_rule(const std::string& key, std::string_view name, const json& given, bool is_required,
                std::size_t depth);
  /// True if the string is a path or a URL.
  bool add_string(const std::string& key, std::string_view name, const json& schema);
  void add_range(const std::string& key, const json& schema);
  void add(const std::string& key, std::string_view setting, std::string_view value);
  [[nodiscard]] const json& simplified(const json& schema) const;

  const json& root_;
  const std::vector<std::string>& folders_;
  std::size_t rules_ = 0;
};

}  // namespace sealbus::mcp
