#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

// The answers of `audit.list` and `audit.summary` on standard output. What agents wrote stays text.
namespace sealbus::cli {

enum class Format : std::uint8_t { table, jsonl, csv };

void print_trail_heading(Format format);
void print_trail_row(Format format, const nlohmann::json& row);
void print_summary(Format format, const nlohmann::json& summary);

std::string trail_csv_heading();
std::string trail_csv_row(const nlohmann::json& row);

}  // namespace sealbus::cli
