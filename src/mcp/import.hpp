#pragma once

#include "mcp/upstream/server.hpp"

namespace sealbus::mcp {

/// What a person has said about a server. Nothing that the server says about itself grants anything.
struct ImportOptions {
  std::string prefix;
  /// Tools to grant that do no harm whatever their caller has read.
  std::vector<std::string> reads;
  /// Tools to grant only to a caller that has read nothing from outside.
  std::vector<std::string> writes;
  /// Where path arguments may lead, and where those of `writes` may even then.
  std::vector<std::string> folders;
  std::vector<std::string> scratch;
};

/// A whole, valid policy for these tools, with comments. Throws `invalid_input` for a grant of one that the
/// server lacks.
std::string draft_policy(const Catalogue& tools, const ImportOptions& options);

}  // namespace sealbus::mcp
