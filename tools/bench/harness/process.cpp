#include "harness/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::bench {
namespace {

constexpr auto interrupts = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
/// Seldom enough that the harness does not show in what it measures.
constexpr Seconds watch_interval = 20ms;

volatile std::sig_atomic_t interrupted_by = 0;
std::vector<Process*> children;

[[noreturn]] void become_child(const std::string& name, const std::function<void()>& work) {
  // In a group of its own, Ctrl-C reaches only the harness, which then ends its children in order.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, name.c_str());
  for (const int signal : interrupts) std::signal(signal, SIG_DFL);
  std::signal(SIGTTOU, SIG_IGN);
  children.clear();
  try {
    work();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", name, error.what());
    ::_exit(1);
  }
  ::_exit(0);
}

void execute(const Program& program) {
  const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  const int log = ::open(program.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  ::dup2(program.input < 0 ? nothing : program.input, STDIN_FILENO);
  ::dup2(program.output < 0 ? log : program.output, STDOUT_FILENO);
  ::dup2(log, STDERR_FILENO);
  std::vector<char*> words;
  words.reserve(program.arguments.size() + 1);
  for (const auto& argument : program.arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  ::execv(words.front(), words.data());
  throw_io_error("run", words.front());
}

Seconds cpu_time_of(int who) {
  rusage usage{};
  ::getrusage(who, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1s +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1us;
}

}  // namespace

void catch_interrupts() {
  for (const int signal : interrupts) std::signal(signal, [](int caught) { interrupted_by = caught; });
}

void await(std::string_view what, const std::function<bool()>& is_done, Seconds limit, Seconds interval) {
  for (const auto start = Clock::now();; std::this_thread::sleep_for(interval)) {
    if (interrupted_by != 0) throw Interrupted{interrupted_by};
    for (auto* child : children) child->has_finished();
    if (is_done()) return;
    if (since(start) > limit) fail("Timed out waiting for {}.", what);
  }
}

void rest(Seconds duration) {
  const auto start = Clock::now();
  await(
      "a pause", [&] { return since(start) >= duration; }, Seconds::max(), watch_interval);
}

Process::Process(std::string name, const std::function<void()>& work)
    : name_(std::move(name)), pid_(::fork()) {
  if (pid_ < 0) throw_io_error("start", name_);
  if (pid_ == 0) become_child(name_, work);
  children.push_back(this);
}

Process::Process(const Program& program)
    : Process(std::filesystem::path(program.arguments.front()).filename(), [&] { execute(program); }) {
  log_ = program.log;
}

Process::~Process() { stop(SIGKILL); }

bool Process::has_finished() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  if (!status_ || *status_ == 0) return status_.has_value();
  const auto log = log_.empty() ? "" : "\n" + read_file(log_, 64 * limits::mib);
  if (WIFSIGNALED(*status_)) fail("{} was killed by signal {}.{}", name_, WTERMSIG(*status_), log);
  fail("{} exited with status {}.{}", name_, WEXITSTATUS(*status_), log);
}

void Process::wait() {
  await(
      name_, [this] { return has_finished(); }, Seconds::max(), watch_interval);
}

void Process::signal(int number) const {
  // What it does next is no failure.
  std::erase(children, this);
  if (!status_) ::kill(pid_, number);
}

void Process::stop(int signal) {
  std::erase(children, this);
  if (status_) return;
  ::kill(pid_, signal);
  ::waitpid(pid_, nullptr, 0);
  status_ = 0;
}

Seconds Process::cpu_time() const {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
    fail("Cannot read the CPU time of {}.", name_);
  }
  return used.tv_sec * 1s + used.tv_nsec * 1ns;
}

double Process::mebibytes(std::string_view field) const {
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size() + 1)) / 1024;
  }
  fail("Cannot read {} of {}.", field, name_);
}

Seconds own_cpu_time() { return cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN); }

}  // namespace sealbus::bench
