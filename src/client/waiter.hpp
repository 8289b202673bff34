#pragma once

#include <optional>
#include <stop_token>

#include "client/connection.hpp"

namespace sealbus::client {

/// Takes over the SDK's waits on one thread. That is how any operation is cancelled, interrupted or awaited
/// without a second version of it.
class Waiter {
 public:
  /// Does the job of Connection::wait. It may let go of the lock for a while, and may throw an Error.
  virtual bool wait(Connection& connection, Connection::Lock& lock, Instant deadline,
                    const std::function<bool()>& is_done) = 0;

  /// This thread's, or null.
  static Waiter* current();

  /// Makes a waiter, or none, this thread's for as long as it lives.
  class InCharge {
   public:
    explicit InCharge(Waiter* waiter);
    InCharge(const InCharge&) = delete;
    ~InCharge();

   private:
    Waiter* before_;
  };

 protected:
  ~Waiter() = default;
};

Error cancelled_error();

/// While it lives, this thread's waits throw `cancelled` once the token is stopped. It must be made before
/// the connection's lock is taken, and outlive it.
class Cancellation final : Waiter {
 public:
  /// Throws if the token is stopped already, so that nothing is sent.
  Cancellation(Connection& connection, const std::stop_token& stop);

 private:
  struct Wake {
    Connection& connection;
    void operator()() const;
  };

  bool wait(Connection& connection, Connection::Lock& lock, Instant deadline,
            const std::function<bool()>& is_done) override;

  const std::stop_token& stop_;
  std::optional<std::stop_callback<Wake>> on_stop_;
  std::optional<InCharge> in_charge_;
};

}  // namespace sealbus::client
