#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "python/native/process.hpp"

namespace sealbus::python {

/// Passes requests to reset from the SDK's thread to a thread of Python's, so that the SDK never needs the
/// GIL.
class ResetRelay {
 public:
  /// The SDK's hook. Throws unless Python reports success.
  void ask();

  // For Python.

  /// Waits without the GIL for the next request. False once it is closed.
  bool wait();
  void answer(bool succeeded);
  /// Fails the request under way and all later ones.
  void close();

 private:
  enum class Stage : std::uint8_t { idle, asked, succeeded, failed };

  Birthplace birthplace_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Stage stage_ = Stage::idle;
  bool is_closed_ = false;
};

}  // namespace sealbus::python
