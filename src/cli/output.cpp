#include "cli/output.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/json_text.hpp"

namespace sealbus::cli {
namespace {

constexpr std::size_t buffer_bytes = 64 * limits::kib;

bool json_wanted = false;

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(descriptor, bytes.data(), bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd room{descriptor, POLLOUT, 0}; errno != EAGAIN || ::poll(&room, 1, -1) < 0) {
      return false;
    }
  }
  return true;
}

bool is_denied(const Error& error) { return error.kind() == ErrorKind::denied; }
bool is_held(const Error& error) { return code::awaiting_approval == error.code(); }

Json error_json(const Error& error) {
  auto object = Json::object();
  if (error.id() != Id::none) {
    object["id"] = to_string(error.id());
  } else if (is_denied(error)) {
    object["id"] = nullptr;
  }
  if (is_denied(error) || is_held(error)) object["verdict"] = is_held(error) ? "held" : "denied";
  object.update(to_json(error.denial()));
  return object;
}

std::string error_text(const Error& error) {
  if (!is_denied(error) && !is_held(error)) return describe("error", error.denial());
  const auto text = describe(is_held(error) ? "held" : "denied", error.denial());
  return error.id() == Id::none ? text : text + "\n  why:    sealbus trace " + to_string(error.id());
}

}  // namespace

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (auto end = text.find_first_of("\n\t"); end != std::string_view::npos;
       end = text.find_first_of("\n\t")) {
    shown += printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return shown + printable(text);
}

Json to_json(const Denial& denial) {
  Json object{{"code", denial.code}, {"reason", denial.reason}, {"remedy", denial.remedy}};
  if (!denial.rule.empty()) object["rule"] = denial.rule;
  return object;
}

std::string describe(std::string_view verdict, const Denial& denial) {
  std::string text(verdict);
  if (!denial.code.empty()) text += " (" + printable(denial.code) + ')';
  // Only a policy's mistakes come as several lines.
  text += code::invalid_policy == denial.code ? ":\n" + printable_lines(denial.reason)
                                              : ": " + printable(denial.reason);
  if (!denial.rule.empty()) text += "\n  rule:   " + printable(denial.rule);
  if (!denial.remedy.empty()) text += "\n  remedy: " + printable(denial.remedy);
  return text;
}

void set_json(bool wanted) { json_wanted = wanted; }
bool wants_json() { return json_wanted; }

std::string& output_buffer() {
  static std::string buffer;
  return buffer;
}

void flush() {
  const bool written = write_all(STDOUT_FILENO, output_buffer());
  output_buffer().clear();
  if (written) return;
  throw Error(code::io_failed(fmt::format("Cannot write to standard output: {}.", std::strerror(errno)),
                              "Check the program that reads it, or the free disk space."));
}

void print(std::string_view line) {
  output_buffer().append(line).push_back('\n');
  if (output_buffer().size() >= buffer_bytes) flush();
}

void print_json(const Json& object) {
  print(visible_json(object.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

void print_either(const Json& object, std::string_view line) {
  if (wants_json()) return print_json(object);
  print(line);
}

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], printable(row[column]).size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:{}}", printable(row[column]), widths[column] + 2);
    print(line.erase(line.find_last_not_of(' ') + 1));
  }
}

void print_payload(std::string_view payload) {
  if (::isatty(STDOUT_FILENO) == 0) {
    output_buffer() += payload;
  } else if (!payload.empty()) {
    print(printable_lines(payload.substr(0, payload.size() - (payload.ends_with('\n') ? 1 : 0))));
  }
}

void note(std::string_view line) { write_all(STDERR_FILENO, std::string(line) + '\n'); }

void report(const Error& error) {
  try {
    if (wants_json()) print_json(error_json(error));
    flush();
    if (wants_json()) return;
  } catch (const Error&) {
    // Standard output is broken, which may be the very error to report.
  }
  note(error_text(error));
}

std::string listed(const std::vector<std::string>& names, std::string_view if_empty) {
  return names.empty() ? std::string(if_empty) : printable(fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace sealbus::cli
