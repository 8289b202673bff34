#pragma once

#include <sys/mman.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/basics.hpp"

// Clients run in forked children. The harness itself never opens one, because their threads would not survive
// the next fork.
namespace sealbus::bench {

struct Interrupted {
  int signal;
};

/// From now on Ctrl-C and its kin make `await` throw Interrupted, so that destructors clean up.
void catch_interrupts();

/// Polls. Throws if the time runs out or any child process fails.
void await(std::string_view what, const std::function<bool()>& is_done, Seconds limit = patience,
           Seconds interval = 1ms);
void rest(Seconds duration);

struct Program {
  std::vector<std::string> arguments;
  /// Takes its standard error, which is shown only if it fails.
  std::filesystem::path log;
  int input = -1;
  int output = -1;
};

/// A child that never outlives this object or this process.
class Process {
 public:
  /// The name shows in `top` and `perf report --sort comm`.
  Process(std::string name, const std::function<void()>& work);
  explicit Process(const Program& program);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Throws if it has failed.
  bool has_finished();
  void wait();
  void signal(int number) const;
  /// Sends the signal and waits, whatever the exit status.
  void stop(int signal);

  [[nodiscard]] Seconds cpu_time() const;
  /// A field of /proc/PID/status, such as VmRSS.
  [[nodiscard]] double mebibytes(std::string_view field) const;

 private:
  std::string name_;
  std::filesystem::path log_;
  pid_t pid_;
  std::optional<int> status_;
};

/// Of the calling process and the children that it has waited for.
Seconds own_cpu_time();

/// A value that the processes forked after it all share.
template <typename Value>
class Shared {
 public:
  Shared() {
    void* memory = ::mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    value_ = new (memory) Value();
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { ::munmap(value_, sizeof(Value)); }

  Value& operator*() const { return *value_; }
  Value* operator->() const { return value_; }

 private:
  Value* value_;
};

/// Runs `work` in a process of its own and brings back its result.
template <typename Work>
auto in_process(const std::string& name, const Work& work) {
  static_assert(std::is_trivially_copyable_v<decltype(work())>);
  const Shared<decltype(work())> result;
  Process(name, [&] { *result = work(); }).wait();
  return *result;
}

}  // namespace sealbus::bench
