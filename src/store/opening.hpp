#pragma once

#include "store/handles.hpp"

namespace sealbus::store {

/// Opens the database with every write that it ever synced, or throws and discards nothing. Only a last
/// write that a crash tore, and which therefore nobody was told of, is dropped.
void open_whole(Database::Handles& handles, rocksdb::DBOptions options,
                const std::vector<rocksdb::ColumnFamilyDescriptor>& families);

}  // namespace sealbus::store
