#include "cli/program.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "base/limits.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::cli {
namespace {

constexpr std::size_t kept_error_bytes = 64 * limits::kib;

/// A file rather than a pipe, so that neither side ever waits for the other to read.
File file_holding(std::string_view content) {
  File file(::memfd_create("arguments", MFD_CLOEXEC));
  if (file.descriptor() < 0) throw_io_error("create", "the program's input");
  file.write(content);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

/// A pipe from the program.
class Capture {
 public:
  Capture() {
    auto pipe = Pipe::open();
    reader_.emplace(std::move(pipe.reader));
    writer_.emplace(std::move(pipe.writer));
  }

  /// Negative once the program has closed its end.
  [[nodiscard]] int reader() const { return reader_ ? reader_->descriptor() : -1; }
  File take_writer() { return std::move(writer_.value()); }

  /// Once `text` is longer than `limit`, what comes is dropped.
  void read_into(std::string& text, std::size_t limit) {
    std::array<char, 64 * limits::kib> chunk;
    const auto count = TEMP_FAILURE_RETRY(::read(reader(), chunk.data(), chunk.size()));
    if (count <= 0) return reader_.reset();
    text.append(chunk.data(), std::min<std::size_t>(count, limit + 1 - text.size()));
  }

 private:
  std::optional<File> reader_;
  std::optional<File> writer_;
};

}  // namespace

Program::Outcome Program::run(std::string_view input) const {
  Capture output;
  Capture errors;
  const pid_t child = spawn({file_holding(input).descriptor(), output.take_writer().descriptor(),
                             errors.take_writer().descriptor()});
  Outcome outcome;
  while (output.reader() >= 0 || errors.reader() >= 0) {
    const auto [has_output, has_errors] =
        transport::wait_readable(Duration(-1), output.reader(), errors.reader());
    if (has_output) output.read_into(outcome.output, limits::payload_bytes);
    if (has_errors) errors.read_into(outcome.errors, kept_error_bytes);
    if (outcome.output.size() > limits::payload_bytes) {
      ::kill(-child, SIGKILL);
      await_failure(child);
      return {fmt::format("wrote more than {} MiB and was killed", limits::payload_bytes / limits::mib),
              {},
              std::move(outcome.errors)};
    }
  }
  outcome.failure = await_failure(child);
  return outcome;
}

}  // namespace sealbus::cli
