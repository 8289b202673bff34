#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sealbus/error.hpp"

// Results go to standard output, which is buffered and belongs to one thread. All else goes to standard
// error. Nothing here escapes what it is given unless it says so: pass untrusted text through `printable`.
namespace sealbus::cli {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

void set_json(bool wanted);
bool wants_json();

/// Adds a newline.
void print(std::string_view line);
/// One line, safe on a terminal.
void print_json(const Json& object);
/// The object with --json, else the line.
void print_either(const Json& object, std::string_view line);
/// Aligns the columns, and makes each cell printable.
void print_table(const std::vector<Row>& rows);
/// The exact bytes to a pipe or a file; on a terminal, printable lines.
void print_payload(std::string_view payload);

/// For those who write lines in place. Only print() and flush() empty it.
std::string& output_buffer();
/// Throws `io_failed` unless everything printed so far has been written.
void flush();

/// A line on standard error, at once. Any thread may call it.
void note(std::string_view line);

/// Like `printable`, but it keeps line ends and tabs.
std::string printable_lines(std::string_view text);
Json to_json(const Denial& denial);
/// Printable lines, the first of which begins with the verdict.
std::string describe(std::string_view verdict, const Denial& denial);
/// With --json one object on standard output, else readable lines on standard error.
void report(const Error& error);

/// "external, web", or `if_empty`.
std::string listed(const std::vector<std::string>& names, std::string_view if_empty = "none");

}  // namespace sealbus::cli
