#include "report.hpp"

#include <cstdio>

#include "targets.hpp"

namespace sealbus::bench {
namespace {

using Row = std::vector<std::string>;

void print_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  auto& rule = *rows.emplace(rows.begin() + 1);
  for (const auto width : widths) rule.emplace_back(width, '-');
  fmt::print("\n");
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      fmt::print("| {:<{}} ", row[column], widths[column]);
    }
    fmt::print("|\n");
  }
}

std::vector<Row> figure_rows(const Results& results, const Settings& settings) {
  Row head = {"Workload", "Metric", "Unit"};
  head.insert(head.end(), settings.systems.begin(), settings.systems.end());
  head.emplace_back("Note");
  std::vector<Row> rows = {head};
  for (const auto& figure : results.figures()) {
    Row row = {figure.workload, figure.metric, figure.unit};
    for (const auto& system : settings.systems) {
      const auto median = results.median(figure.workload, system, figure.metric);
      row.push_back(median ? rounded(*median) : "");
    }
    row.push_back(figure.note);
    if (std::ranges::count(rows, row) == 0) rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<Row> target_rows(const Results& results) {
  std::vector<Row> rows = {{"Workload", "Metric", "Target", "Sealbus", "Against", "Ratio", "Verdict"}};
  for (const auto& target : targets()) {
    const auto ours = results.median(target.workload, "sealbus", target.metric);
    if (!ours) continue;
    auto& row = rows.emplace_back(
        Row{std::string(target.workload), std::string(target.metric), target.text(), rounded(*ours)});
    if (const auto yardstick = target.yardstick(results)) {
      const double ratio = *ours / *yardstick;
      row.insert(row.end(), {rounded(*yardstick), rounded(ratio), target.is_met(ratio) ? "met" : "missed"});
    } else {
      row.insert(row.end(), {"", "", "not compared"});
    }
  }
  return rows;
}

}  // namespace

void print_json(std::span<const Figure> figures) {
  const auto member = [](std::string_view name, const std::string& text) {
    return text.empty() ? "" : fmt::format(R"(,"{}":"{}")", name, text);
  };
  for (const auto& figure : figures) {
    fmt::print("{{\"workload\":\"{}\"{}{},\"value\":{}{}{}}}\n", figure.workload,
               member("system", figure.system), member("metric", figure.metric), rounded(figure.median()),
               member("unit", figure.unit), member("note", figure.note));
  }
  std::fflush(stdout);
}

void print_tables(const Results& results, const Settings& settings) {
  for (const auto& rows : {figure_rows(results, settings), target_rows(results)}) {
    if (rows.size() > 1) print_table(rows);
  }
}

}  // namespace sealbus::bench
