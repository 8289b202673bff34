#pragma once

#include <stdexcept>
#include <string>

#include "sealbus/message.hpp"

namespace sealbus {

/// Why something was not done. docs/errors.md lists the codes, which are stable.
struct Denial {
  std::string code;
  std::string reason;
  std::string remedy;
  std::string rule;  ///< The policy key that decided, if one did.

  bool operator==(const Denial&) const = default;
};

/// The values are the command line's exit statuses.
enum class ErrorKind { failed = 1, usage = 2, denied = 3, timed_out = 4 };

/// The one exception that the SDK throws. what() holds the reason and the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(Denial denial, Id id = Id::none);

  [[nodiscard]] ErrorKind kind() const;
  [[nodiscard]] const std::string& code() const { return denial_.code; }
  [[nodiscard]] const Denial& denial() const { return denial_; }
  /// What to pass to `sealbus trace`, or Id::none if the broker recorded nothing.
  [[nodiscard]] Id id() const { return id_; }

 private:
  Denial denial_;
  Id id_;
};

}  // namespace sealbus
