#pragma once

#include <span>

#include "harness/results.hpp"
#include "harness/settings.hpp"

namespace sealbus::bench {

void print_json(std::span<const Figure> figures);
/// The figures, then each target with its ratio and verdict, as Markdown.
void print_tables(const Results& results, const Settings& settings);

}  // namespace sealbus::bench
