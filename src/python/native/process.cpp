#include "python/native/process.hpp"

#include <Python.h>
#include <pthread.h>
#include <unistd.h>

#include "base/codes.hpp"

namespace sealbus::python {
namespace {

// Counting forks spares every message a system call.
unsigned forks = 0;
[[maybe_unused]] const int fork_handler = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

void without_gil(const std::function<void()>& work) {
  auto* thread = PyEval_SaveThread();
  work();
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // An exiting interpreter ends a daemon thread by unwinding it, which would free objects without the GIL.
    for (;;) ::pause();
  }
}

Birthplace::Birthplace() : forks_(forks) {}

bool Birthplace::is_here() const { return forks_ == forks; }

void Birthplace::require() const {
  if (is_here()) return;
  throw Error(code::forked("This was made before a fork, and its connection belongs to the parent process.",
                           "Make a new Client in the child."));
}

}  // namespace sealbus::python
