#pragma once

#include <pybind11/pybind11.h>

#include <exception>
#include <optional>
#include <stop_token>

#include "client/waiter.hpp"
#include "python/native/fiber.hpp"
#include "python/native/process.hpp"
#include "python/native/watcher.hpp"
#include "sealbus/command.hpp"

namespace sealbus::python {

namespace py = pybind11;

/// One call of the blocking C++ SDK, which Python advances step by step. It runs on a fiber that pauses where
/// the SDK would wait or call back. So signals, tools and event loops are handled in plain Python, and no
/// Python code ever runs beneath the SDK's frames or its lock.
class Operation final : client::Waiter {
 public:
  /// Makes a Python value later, when the GIL is held.
  using Value = std::function<py::object()>;
  /// It must not touch Python.
  using Work = std::function<Value(Operation&)>;

  explicit Operation(Work work) : work_(std::move(work)) {}
  Operation(const Operation&) = delete;
  ~Operation() = default;

  // For Python. A step returns whether the operation has finished.

  /// Waits without the GIL, but never so long that Ctrl-C would seem ignored.
  bool block();
  /// Leaves the waiting to the watcher, which will name token().
  bool poll(const std::shared_ptr<Watcher>& watcher);
  [[nodiscard]] Watcher::Token token() const { return token_; }
  /// What the last step paused to tell, or None.
  py::object take_event();
  void answer(ToolOutcome answer) { answer_ = std::move(answer); }
  /// Returns what the work returned, or throws what it threw.
  [[nodiscard]] py::object result() const;
  /// Unwinds the work at once.
  void cancel();
  /// Asks the work to end in its own time. Any thread may call it.
  void wind_down();

  // For the work.

  /// Pauses until the next step. Empty if Python gave no answer.
  std::optional<ToolOutcome> tell(Value event);
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }

  [[nodiscard]] bool is_inherited() const { return !birthplace_.is_here(); }

 private:
  bool step(bool may_sleep);
  void pause();
  bool wait(client::Connection& connection, client::Connection::Lock& lock, client::Instant deadline,
            const std::function<bool()>& is_done) override;

  static inline Watcher::Token tokens_made = 0;

  const Birthplace birthplace_;
  const Watcher::Token token_ = ++tokens_made;
  Work work_;
  std::optional<Fiber> fiber_;
  std::shared_ptr<Watcher> watcher_;
  std::stop_source stop_;
  bool is_cancelled_ = false;
  bool has_finished_ = false;
  Value event_;
  std::optional<ToolOutcome> answer_;
  Value value_;
  py::object result_;
  std::exception_ptr error_;
};

/// One that is dropped half way is cancelled. A forked child leaks it.
std::shared_ptr<Operation> begin(Operation::Work work);

/// For work that needs no more than to return a bound type, or nothing.
template <typename Function>
std::shared_ptr<Operation> operation(Function function) {
  return begin([function = std::move(function)](Operation& /*self*/) -> Operation::Value {
    if constexpr (std::is_void_v<decltype(function())>) {
      function();
      return [] { return py::none(); };
    } else {
      return [value = function()]() mutable { return py::cast(std::move(value)); };
    }
  });
}

}  // namespace sealbus::python
