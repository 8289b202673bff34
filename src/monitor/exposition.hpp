#pragma once

#include <fmt/format.h>

#include <iterator>
#include <string>
#include <string_view>

namespace sealbus::monitor {

/// Writes Prometheus's text format. Label values are names and codes, which need no escaping.
class Exposition {
 public:
  /// Its samples must follow at once.
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP sealbus_{0} {1}\n# TYPE sealbus_{0} {2}\n", name, help,
                   type);
  }
  /// `rest` follows the family's name: its labels in braces, a suffix such as "_sum", or both.
  template <typename Number>
  void sample(std::string_view rest, Number value) {
    fmt::format_to(std::back_inserter(text_), "sealbus_{}{} {}\n", name_, rest, value);
  }
  template <typename Number>
  void gauge(std::string_view name, std::string_view help, Number value) {
    family(name, "gauge", help);
    sample({}, value);
  }
  void counter(std::string_view name, std::string_view help, std::uint64_t value) {
    family(name, "counter", help);
    sample({}, value);
  }

  std::string take() { return std::move(text_); }

 private:
  std::string_view name_;
  std::string text_;
};

}  // namespace sealbus::monitor
