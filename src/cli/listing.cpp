#include "cli/listing.hpp"

#include <algorithm>

#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

std::string cell(const nlohmann::json& value) {
  if (value.is_array()) return listed(value, "-");
  if (is_blank(value)) return "-";
  if (value.is_boolean()) return value ? "yes" : "no";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string title(std::string field) {
  std::ranges::transform(field, field.begin(), [](char c) { return c == '_' ? ' ' : std::toupper(c); });
  return field;
}

}  // namespace

bool is_blank(const nlohmann::json& value) {
  return value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty());
}

void print_listing(const nlohmann::json& objects, std::initializer_list<const char*> fields,
                   std::string_view if_empty) {
  if (wants_json()) {
    for (const auto& object : objects) print_json(object);
    return;
  }
  if (objects.empty()) return print(if_empty);
  std::vector<Row> rows(1);
  for (const char* field : fields) rows.front().push_back(title(field));
  for (const auto& object : objects) {
    auto& row = rows.emplace_back();
    for (const char* field : fields) row.push_back(cell(object.value(field, nlohmann::json())));
  }
  print_table(rows);
}

}  // namespace sealbus::cli
