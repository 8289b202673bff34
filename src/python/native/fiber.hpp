#pragma once

#include <ucontext.h>

#include <functional>

namespace sealbus::python {

/// A function on a stack of its own, which can pause in the middle. Making and destroying one needs the GIL.
class Fiber {
 public:
  /// The body must not throw, and must have returned by the time the fiber is destroyed.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body until it pauses or returns. True if it has returned.
  bool resume();
  /// For the body.
  void pause();

 private:
  static void enter();

  std::function<void()> body_;
  void* stack_;
  ucontext_t inside_{};
  ucontext_t outside_{};
  bool has_returned_ = false;
};

}  // namespace sealbus::python
