#include "cli/trail_text.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/csv.hpp"
#include "cli/json_text.hpp"

namespace sealbus::cli {
namespace {

using nlohmann::json;

const Row trail_columns = {
    "time",           "id",          "kind",      "agent",    "key",           "session",    "type",
    "tool",           "topic",       "verb",      "command",  "resource",      "arguments",  "payload",
    "payload_base64", "size",        "truncated", "erased",   "stated_reason", "source",     "taint",
    "parents",        "attachments", "inputs",    "verdict",  "code",          "rule",       "reason",
    "policy",         "outcome",     "executor",  "approver", "unrecorded",    "traceparent"};
const Row measures = {"calls",    "denials",  "observed",  "held",
                      "approved", "rejected", "decisions", "resources"};
const Row periods = {"since", "until", "since_before", "until_before"};

std::string plain(const json& value) {
  if (value.is_string()) return value;
  if (!value.is_array()) return value.dump();
  std::string text;
  for (const auto& item : value) text.append(text.empty() ? "" : " ").append(plain(item));
  return text;
}

std::string field(const json& object, const std::string& name) {
  const auto value = object.find(name);
  return value == object.end() ? "" : plain(*value);
}

/// Such as "94000 from fetcher [external web] https://example.com/37".
std::string input_text(const json& input) {
  const auto source = field(input, "source");
  return fmt::format("{} from {} [{}]{}{}", field(input, "id"), input.value("sender", "?"),
                     field(input, "tags"), source.empty() ? "" : " ", source);
}

std::string cell_of(const json& row, const std::string& column) {
  if (column == "approver") return field(row.value("approval", json::object()), column);
  if (column != "inputs") return field(row, column);
  std::string text;
  for (const auto& input : row.value("inputs", json::array()))
    text.append(text.empty() ? "" : " | ").append(input_text(input));
  return text;
}

std::string action_of(const json& row) {
  const auto kind = field(row, "kind");
  if (kind == "policy") return "loads a policy";
  if (kind == "refusal")
    return row.contains("unrecorded") ? fmt::format("is refused, and {} times more", field(row, "unrecorded"))
                                      : "is refused";
  if (kind == "epoch") return field(row, "verb") + ": the bus may have lost what came just before";
  if (kind == "outcome") return "ended: " + field(row, "tool");
  if (row.contains("command"))
    return fmt::format("{} {} ({}) {}", field(row, "verb"), field(row, "command"), field(row, "tool"),
                       field(row, "arguments"));

  const auto subject = field(row, "tool") + field(row, "topic") + field(row, "verb");
  auto content = field(row, "arguments") + field(row, "payload");
  // A certificate would fill the screen.
  if (auto order =
          kind == "act" && row["agent"] == "operator" ? json::parse(content, nullptr, false) : json();
      order.contains("signature")) {
    order.erase("signature");
    order.erase("public_key");
    content = order.dump();
  }
  if (row.contains("erased")) content = "(erased)";
  if (row.contains("payload_base64")) content = "(not text)";
  if (row.contains("truncated")) content += fmt::format("… ({} bytes)", field(row, "size"));
  return fmt::format("{}{} {}", kind == "message" ? field(row, "type") + ' ' : "", subject, content);
}

/// Rows are printed as they come, so the widths are fixed. What an agent chose is last on its line.
void print_line(const Row& cells) {
  print(printable(fmt::format("{:24}  {:>9}  {:14}  {:8}  {:9}  {:>7}  {}", cells[0], cells[1], cells[2],
                              cells[3], cells[4], cells[5], cells[6])));
}

void print_details(const json& row) {
  const auto detail = [](std::string_view label, const std::string& text) {
    if (!text.empty()) print(fmt::format("    {:9}{}", label, printable(text)));
  };
  detail("why", row.contains("code") ? field(row, "code") + ": " + field(row, "reason") : "");
  detail("rule", field(row, "rule"));
  detail("session", field(row, "session"));
  detail("parents", field(row, "parents"));
  detail("source", field(row, "source"));
  for (const auto& input : row.value("inputs", json::array())) detail("input", input_text(input));
  detail("decided", cell_of(row, "approver"));
  if (row.contains("stated_reason")) detail("claims", "(untrusted) " + field(row, "stated_reason"));
}

void print_summary_table(const json& summary) {
  print(fmt::format("{} to {}, and in brackets {} to {}\n", field(summary, "since"), field(summary, "until"),
                    field(summary, "since_before"), field(summary, "until_before")));
  if (summary.at("agents").empty()) return print("No agent called a tool or was denied.");
  std::vector<Row> rows = {{"AGENT", "CALLS", "DENIALS", "OBSERVED", "HELD", "APPROVED", "REJECTED",
                            "DECISIONS", "RESOURCES", "NEW"}};
  for (const auto& agent : summary.at("agents")) {
    auto& row = rows.emplace_back(Row{field(agent, "agent")});
    for (const auto& measure : measures)
      row.push_back(fmt::format("{} ({})", field(agent, measure), field(agent, measure + "_before")));
    const auto& examples = agent.at("new_examples");
    row.push_back(examples.empty()
                      ? "0"
                      : fmt::format("{}, first {}", field(agent, "new_resources"), plain(examples[0])));
  }
  print_table(rows);
}

Row summary_columns() {
  Row columns = {"agent"};
  for (const auto& measure : measures) columns.insert(columns.end(), {measure, measure + "_before"});
  columns.insert(columns.end(), {"new_resources", "new_examples"});
  columns.insert(columns.end(), periods.begin(), periods.end());
  return columns;
}

std::string csv_of(const json& row, const Row& columns) {
  Row cells;
  cells.reserve(columns.size());
  for (const auto& column : columns) cells.push_back(cell_of(row, column));
  return csv_record(cells);
}

/// print() adds the line feed again.
void print_csv(std::string_view record) { print(record.substr(0, record.size() - 1)); }

void print_record(Format format, const json& row, const Row& columns) {
  format == Format::jsonl ? print(visible_json(row.dump())) : print_csv(csv_of(row, columns));
}

}  // namespace

std::string trail_csv_heading() { return csv_record(trail_columns); }
std::string trail_csv_row(const json& row) { return csv_of(row, trail_columns); }

void print_trail_heading(Format format) {
  if (format == Format::csv) print_csv(trail_csv_heading());
  if (format == Format::table) print_line({"TIME", "ID", "AGENT", "VERDICT", "OUTCOME", "POLICY", "WHAT"});
}

void print_trail_row(Format format, const json& row) {
  if (format != Format::table) return print_record(format, row, trail_columns);
  print_line({field(row, "time"), field(row, "id"), field(row, "agent"), field(row, "verdict"),
              row.value("outcome", "-"), row.value("policy", "-"), action_of(row)});
  if (row["kind"] != "outcome") print_details(row);
}

void print_summary(Format format, const json& summary) {
  if (summary.at("resources_complete") == false)
    note("There were too many resources to count: those figures are lower bounds.");
  if (format == Format::table) return print_summary_table(summary);
  const auto columns = summary_columns();
  if (format == Format::csv) print_csv(csv_record(columns));
  for (auto row : summary.at("agents")) {
    for (const auto& period : periods) row[period] = summary.at(period);
    print_record(format, row, columns);
  }
}

}  // namespace sealbus::cli
