#include "base/paths.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace sealbus {
namespace {

std::string_view take_segment(std::string_view& rest) {
  const auto segment = rest.substr(0, rest.find('/'));
  rest.remove_prefix(std::min(rest.size(), segment.size() + 1));
  return segment;
}

}  // namespace

bool climbs(std::string_view path) {
  while (!path.empty()) {
    if (take_segment(path) == "..") return true;
  }
  return false;
}

std::string_view path_fault(std::string_view path) {
  if (!path.starts_with('/')) return "is not an absolute path";
  if (path.size() > limits::path_bytes) return "is too long for a path";
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; })) {
    return "has a control character or a backslash";
  }
  return climbs(path) ? "has a '..' segment" : "";
}

std::string normalise_path(std::string_view path) {
  std::string normal = path.starts_with('/') ? "/" : "";
  normal.reserve(path.size());
  while (!path.empty()) {
    const auto segment = take_segment(path);
    if (segment.empty() || segment == ".") continue;
    if (!normal.empty() && normal.back() != '/') normal += '/';
    normal += segment;
  }
  return normal;
}

std::optional<std::string_view> path_below(std::string_view root, std::string_view path) {
  if (!path.starts_with(root)) return std::nullopt;
  path.remove_prefix(root.size());
  if (path.empty() || root == "/") return path;
  if (path.front() != '/') return std::nullopt;
  return path.substr(1);
}

}  // namespace sealbus
