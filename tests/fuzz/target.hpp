#pragma once

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sealbus::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  /// Whether the parser accepts the input. Throws if it breaks one of its properties.
  bool (*check)(std::string_view input);
  /// Inputs that it accepts.
  Seeds (*seeds)();
};

inline std::map<std::string, Target>& targets() {
  static std::map<std::string, Target> all;
  return all;
}

struct Enlist {
  Enlist(const char* name, Target target) { targets().emplace(name, target); }
};

inline void expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("It is not true that ") + property);
}

/// Keeps empty pieces, so there is always one more than there are separators.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
  }
  return pieces;
}

}  // namespace sealbus::fuzz
