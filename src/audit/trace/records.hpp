#pragma once

#include "audit/report.hpp"
#include "lineage/records.hpp"

namespace sealbus::audit {

using lineage::Holding;

/// The records of a report's snapshot.
struct Records : lineage::Records {
  Records(Archive& source, Id horizon) : lineage::Records(source.state, horizon), archive(source) {}

  Archive& archive;
};

}  // namespace sealbus::audit
