#pragma once

#include "identity/key_file.hpp"
#include "store/database.hpp"

namespace sealbus::broker {

/// Brings data of an older format up to the current one, and returns its writer. The format changes last, so
/// after a crash the data still has the old one, and the migration starts again.
std::unique_ptr<store::Transaction> migrate(store::Database& database, const identity::KeyFile& broker);

}  // namespace sealbus::broker
