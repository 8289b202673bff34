// Sealbus as a shell script uses it: lines into `sealbus pub --lines`, JSON out of `sealbus sub --json`.
#include <simdjson.h>
#include <unistd.h>

#include <csignal>

#include "base/limits.hpp"
#include "systems/sealbus.hpp"

namespace sealbus::bench {
namespace {

/// What a pipe holds by default, and so about what any program moves in one call.
constexpr std::size_t chunk_bytes = 64 * limits::kib;

/// A command with a pipe to its standard input or from its standard output.
struct PipedCommand {
  enum class End { input, output };

  PipedCommand(Program program, End end) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("Cannot make a pipe.");
    const bool feeds = end == End::input;
    const File theirs(ends[feeds ? 0 : 1]);
    const File nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    pipe = std::make_unique<File>(ends[feeds ? 1 : 0]);
    program.input = (feeds ? theirs : nothing).descriptor();
    program.output = (feeds ? nothing : theirs).descriptor();
    process = std::make_unique<Process>(program);
  }

  std::unique_ptr<File> pipe;
  std::unique_ptr<Process> process;
};

class LinePublisher : public Publisher {
 public:
  explicit LinePublisher(const Sealbus& sealbus)
      : pub_(sealbus.command({"pub", "bench.0", "-", "--lines", "--taint", bench_tag, "--as",
                              agent_name("publisher", 0)}),
             PipedCommand::End::input) {
    // If it ends early, the failed write says so.
    std::signal(SIGPIPE, SIG_IGN);
  }

  void send(std::string_view payload) override {
    lines_.append(payload) += '\n';
    if (lines_.size() >= chunk_bytes) flush();
  }

  void flush() override {
    pub_.process->has_finished();
    pub_.pipe->write(lines_);
    lines_.clear();
  }

  void finish() override {
    flush();
    pub_.pipe.reset();
    await("sealbus pub", [this] { return pub_.process->has_finished(); });
  }

 private:
  PipedCommand pub_;
  std::string lines_;
};

class JsonSubscriber : public Subscriber {
 public:
  JsonSubscriber(const Sealbus& sealbus, const std::string& name)
      : sealbus_(sealbus),
        sub_(sealbus.command({"sub", every_topic, "--json", "--group", name, "--from", "start", "--timeout",
                              fmt::format("{}ms", patience.count()), "--as", name}),
             PipedCommand::End::output) {}

  void receive(const Reader& read) override {
    const std::size_t searched = unread_.size();
    const auto size = ::read(sub_.pipe->descriptor(), chunk_.data(), chunk_.size());
    if (size <= 0) {
      sub_.process->wait();
      fail("sealbus sub ended early.");
    }
    unread_.append(chunk_.data(), size);
    unread_.reserve(unread_.size() + simdjson::SIMDJSON_PADDING);
    std::size_t start = 0;
    for (auto end = unread_.find('\n', searched); end != std::string::npos; end = unread_.find('\n', start)) {
      auto line = parser_.iterate(unread_.data() + start, end - start, unread_.capacity() - start);
      std::string_view payload;
      if (line["payload"].get(payload) != simdjson::SUCCESS)
        fail("sealbus sub printed {}", unread_.substr(start, end - start));
      read(payload);
      start = end + 1;
    }
    unread_.erase(0, start);
  }

  void settle() override { sub_.process->stop(SIGINT); }
  bool has_leftovers() override { return sealbus_.subscriber(0)->has_leftovers(); }

 private:
  const Sealbus& sealbus_;
  PipedCommand sub_;
  std::array<char, chunk_bytes> chunk_{};
  std::string unread_;
  simdjson::ondemand::parser parser_;
};

class SealbusPipes : public System {
 public:
  SealbusPipes(const Settings& settings, const Traffic& traffic) : sealbus_(settings, traffic) {}

  [[nodiscard]] std::unique_ptr<Publisher> publisher(std::size_t /*number*/) const override {
    return std::make_unique<LinePublisher>(sealbus_);
  }
  [[nodiscard]] std::unique_ptr<Subscriber> subscriber(std::size_t number) const override {
    return std::make_unique<JsonSubscriber>(sealbus_, agent_name("subscriber", number));
  }
  [[nodiscard]] const Process& server() const override { return sealbus_.server(); }

 private:
  Sealbus sealbus_;
};

}  // namespace

std::unique_ptr<System> start_sealbus_pipes(const Settings& settings, const Traffic& traffic) {
  return std::make_unique<SealbusPipes>(settings, traffic);
}

}  // namespace sealbus::bench
