#include "sealbus/error.hpp"

#include <algorithm>

#include "base/codes.hpp"

namespace sealbus {

Error::Error(Denial denial, Id id)
    : std::runtime_error(denial.reason + " [" + denial.code + "] " + denial.remedy),
      denial_(std::move(denial)),
      id_(id) {}

ErrorKind Error::kind() const {
  const auto* known = std::ranges::find(code::all, denial_.code, &Code::name);
  return known == std::end(code::all) ? ErrorKind::failed : known->kind;
}

}  // namespace sealbus
