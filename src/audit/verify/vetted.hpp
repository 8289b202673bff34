#pragma once

#include <memory>

#include "state/storage.hpp"

namespace sealbus::audit {

/// The broker trusts its own rows, and a verifier must not. This throws `not_verified` instead of handing out
/// a row that is not well formed.
std::unique_ptr<state::Storage> vetted(std::unique_ptr<state::Storage> storage);

}  // namespace sealbus::audit
