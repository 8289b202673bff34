#pragma once

#include "policy/policy.hpp"

namespace sealbus::policy {

/// Tags are only names, so what they mean is read from the tools that give them.
struct Meanings {
  Tags outside = {external_tag};
  Tags sensitive;
  Tags inside;

  explicit Meanings(const Policy& policy) {
    for (const auto& [name, tool] : policy.tools) {
      (tool.egress || !tool.source_arg.empty() ? outside : inside).add_all(tool.taints);
      if (tool.sensitive) sensitive.add_all(tool.taints);
    }
  }
  [[nodiscard]] Tags secret(const Tags& tags) const {
    return common(tags, inside.without(outside) + sensitive);
  }
  [[nodiscard]] Tags untrusted(const Tags& tags) const { return tags.without(sensitive.without(outside)); }
};

}  // namespace sealbus::policy
