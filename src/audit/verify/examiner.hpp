#pragma once

#include "audit/verify/signers.hpp"

namespace sealbus::audit {

/// All that can be said of an entry without the others.
struct Examined {
  Id id = Id::none;
  /// Why it cannot be what the broker wrote. Empty if nothing says so.
  std::string fault;
  /// Empty unless it is well formed, which the rest depends on too.
  std::optional<wire::Buffer> entry;
  Digest content{};
  std::size_t payloads = 0;
  /// For each payload or quote that is gone and has not expired: the messages whose erasure would explain it.
  std::vector<std::vector<Id>> erasures;
};

/// Checks entries' form, signatures and payloads. It trusts none of the bytes. One serves one thread.
class Examiner {
 public:
  Examiner(state::Storage& storage, const Signers& signers) : storage_(storage), signers_(signers) {}

  Examined examine(Id id);

 private:
  Digest digest_quote(const state::Quote& quote, Examined& examined);
  std::string check_tree(const state::Tree& tree, Examined& examined);

  state::Storage& storage_;
  const Signers& signers_;
  state::Horizon horizon_{storage_};
};

}  // namespace sealbus::audit
