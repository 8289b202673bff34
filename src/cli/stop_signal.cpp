#include "cli/stop_signal.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace sealbus::cli {
namespace {

using namespace std::chrono_literals;

/// timeout(1) and some supervisors signal the process and then its group: that is one request.
constexpr Duration echo_window = 500ms;

int divert_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const int descriptor = ::signalfd(-1, &signals, SFD_CLOEXEC);
  if (descriptor < 0) throw_io_error("create", "a signal descriptor");
  return descriptor;
}

}  // namespace

StopSignal::StopSignal() : signals_(divert_signals()), watcher_([this] { watch(); }) {}

std::optional<Message> StopSignal::next(Subscription& subscription, std::optional<Duration> timeout) const {
  std::optional<Message> message;
  {
    const std::stop_callback on_stop(token(), [&] { subscription.close(); });
    message = subscription.next(timeout);
  }
  // One that came as the subscription closed can no longer be acknowledged.
  if (requested()) message.reset();
  return message;
}

void StopSignal::watch() {
  // Stop callbacks may block, and this thread must stay free to hear a second signal.
  std::jthread stopper;
  std::chrono::steady_clock::time_point first;
  for (;;) {
    const auto [signalled, leaving] =
        transport::wait_readable(-1ms, signals_.descriptor(), leaving_.descriptor());
    if (leaving) return;
    signalfd_siginfo signal{};
    if (!signalled || ::read(signals_.descriptor(), &signal, sizeof signal) < 0) continue;
    if (!stopper.joinable()) {
      first = std::chrono::steady_clock::now();
      stopper = std::jthread([this] { request(); });
    } else if (std::chrono::steady_clock::now() - first > echo_window) {
      std::_Exit(128 + static_cast<int>(signal.ssi_signo));
    }
  }
}

}  // namespace sealbus::cli
