#include "python/native/fiber.hpp"

#include <sys/mman.h>

#include <array>

#include "base/codes.hpp"
#include "base/limits.hpp"

namespace sealbus::python {
namespace {

/// Only the few pages that a body touches take memory.
constexpr std::size_t stack_bytes = 512 * limits::kib;
constexpr std::size_t guard_bytes = 64 * limits::kib;

std::array<void*, 256> spare_stacks;
std::size_t spares = 0;
thread_local Fiber* resumed = nullptr;

void* take_stack() {
  if (spares > 0) return spare_stacks[--spares];
  void* stack = ::mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack != MAP_FAILED && ::mprotect(stack, guard_bytes, PROT_NONE) == 0) return stack;
  if (stack != MAP_FAILED) ::munmap(stack, stack_bytes);
  throw Error(code::limit_reached("Too many operations are waiting at once, so this one was not begun.",
                                  "Await fewer at a time, or raise vm.max_map_count."));
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)), stack_(take_stack()) {
  ::getcontext(&inside_);
  inside_.uc_stack = {.ss_sp = stack_, .ss_size = stack_bytes};
  inside_.uc_link = &outside_;
  ::makecontext(&inside_, enter, 0);
}

Fiber::~Fiber() {
  if (spares < spare_stacks.size()) {
    spare_stacks[spares++] = stack_;
  } else {
    ::munmap(stack_, stack_bytes);
  }
}

void Fiber::enter() {
  auto& fiber = *resumed;
  fiber.body_();
  fiber.has_returned_ = true;
}

bool Fiber::resume() {
  resumed = this;
  ::swapcontext(&outside_, &inside_);
  return has_returned_;
}

void Fiber::pause() { ::swapcontext(&inside_, &outside_); }

}  // namespace sealbus::python
