#pragma once

#include <optional>
#include <string>
#include <string_view>

// Paths as text. The gate and the executor both read them through these functions.
namespace sealbus {

/// Why the text is not a plain absolute path, as a phrase such as "is relative". Empty if it is one.
std::string_view path_fault(std::string_view path);

/// Without "." segments and doubled or trailing slashes.
std::string normalise_path(std::string_view path);

/// What follows `root` in `path`, both normalised: empty for the root itself, nothing if it lies elsewhere.
std::optional<std::string_view> path_below(std::string_view root, std::string_view path);

/// Whether it has a ".." segment. After a symbolic link that leads anywhere, so no text can vouch for it.
bool climbs(std::string_view path);

}  // namespace sealbus
