#include "policy/resource.hpp"

#include "base/limits.hpp"
#include "base/paths.hpp"

namespace sealbus::policy {
namespace {

const Value* naming_argument(const Tool* tool, const Value& arguments) {
  const auto scalar = [&](std::string_view name) -> const Value* {
    const Value* value = name.empty() ? nullptr : arguments.member(name);
    return value != nullptr && (value->kind == Kind::string || value->kind == Kind::integer) ? value
                                                                                             : nullptr;
  };
  if (tool != nullptr) {
    if (const Value* key = scalar(tool->store_key)) return key;
    if (const Value* source = scalar(tool->source_arg)) return source;
    for (const auto& rule : tool->rules.args.fields) {
      if (rule.under.empty() && rule.domains.empty()) continue;
      if (const Value* place = scalar(rule.name)) return place;
    }
  }
  const Value* path = scalar("path");
  return path != nullptr ? path : scalar("url");
}

}  // namespace

std::string resource_of(const Policy& policy, std::string_view tool, std::string_view arguments) {
  const auto document = arguments::Document::read(arguments);
  const Value* value = document ? naming_argument(policy.tool(tool), document->root) : nullptr;
  if (value == nullptr) return {};
  if (value->reference != Id::none) return "$ref:" + to_string(value->reference);
  const auto text = value->text.substr(0, limits::path_bytes);
  if (text.starts_with('/')) return normalise_path(text);
  return std::string(text.find("://") == std::string_view::npos ? text : text.substr(0, text.find('#')));
}

}  // namespace sealbus::policy
