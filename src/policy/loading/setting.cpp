#include "policy/loading/setting.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/names.hpp"

namespace sealbus::policy {
namespace {

using arguments::excerpt;

/// toml++ bounds the nesting of values but not of dotted keys, and recurses once for each part.
std::optional<std::uint32_t> line_of_endless_key(std::string_view toml) {
  static const RE2 endless(
      fmt::format(R"re((?:\.[^\w"'.\n]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{}}})re",
                  limits::key_parts),
      RE2::Latin1);
  std::uint32_t number = 1;
  for (; !toml.empty(); ++number) {
    const auto line = toml.substr(0, toml.find('\n'));
    if (line.size() >= 2 * limits::key_parts && RE2::PartialMatch(line, endless)) return number;
    toml.remove_prefix(std::min(toml.size(), line.size() + 1));
  }
  return std::nullopt;
}

bool is_readable(std::string_view toml, std::size_t limit, Report& report) {
  if (toml.size() > limit) {
    report.error(1, "The file is too large.", fmt::format("Keep it within {} bytes.", limit));
  } else if (toml.starts_with("\xff\xfe") || toml.starts_with("\xfe\xff") ||
             toml.substr(0, 2).find('\0') != std::string_view::npos) {
    report.error(1, "The file is saved as UTF-16.", "Save it as UTF-8, not UTF-16.");
  } else if (const auto line = line_of_endless_key(toml)) {
    report.error(*line, "A dotted key has too many parts.",
                 fmt::format("Keep a key to {} parts.", limits::key_parts));
  }
  return !report.failed();
}

/// toml++ would keep the CR of a line that ends inside a multi-line string.
std::string with_plain_line_ends(std::string_view toml) {
  std::string text(toml);
  RE2::GlobalReplace(&text, RE2("\r\n", RE2::Latin1), "\n");
  return text;
}

std::string_view syntax_advice(std::string_view description) {
  const auto mentions = [&](std::string_view word) {
    return description.find(word) != std::string_view::npos;
  };
  if (mentions("utf-8")) return "Save the file as UTF-8.";
  if (mentions(R"(after '\r')")) return "End lines with LF or CRLF, not a lone CR.";
  if (mentions(R"(\u00A0)")) return "Replace the no-break space with a plain one.";
  if (mentions("escape"))
    return "Put text with backslashes, such as a regular expression, in 'single quotes'.";
  if (mentions("redefine") || mentions("existing"))
    return "Set each key once, and keep a table's keys together.";
  return "Write valid TOML: text in straight quotes, lists in [ ], and a { } table on one line.";
}

}  // namespace

void Report::error(std::uint32_t line, std::string message, std::string suggestion) {
  if (!untrusted || findings.empty())
    findings.push_back({true, line, std::move(message), std::move(suggestion)});
}

void Report::warn(std::uint32_t line, std::string message, std::string suggestion) {
  if (!untrusted) findings.push_back({false, line, std::move(message), std::move(suggestion)});
}

bool Report::failed() const { return std::ranges::any_of(findings, &Finding::is_error); }

Setting::Setting(const toml::node* node, std::string name, std::string key, std::uint32_t line,
                 Report& report)
    : node_(node),
      name_(std::move(name)),
      key_(std::move(key)),
      line_(node != nullptr && node->source().begin ? node->source().begin.line : line),
      report_(&report) {}

void Setting::parse(std::string_view toml, std::size_t limit, std::string prefix, Report& report,
                    const std::function<void(const Setting&)>& read) {
  if (!is_readable(toml, limit, report)) return;
  try {
    const toml::table top = toml::parse(with_plain_line_ends(without_bom(toml)));
    read(Setting(&top, {}, std::move(prefix), 1, report));
  } catch (const toml::parse_error& error) {
    report.error(error.source().begin.line, printable(error.description()) + '.',
                 std::string(syntax_advice(error.description())));
  }
}

Setting Setting::operator[](std::string_view name) const {
  const toml::table* table = node_ != nullptr ? node_->as_table() : nullptr;
  const auto part = is_name(name) ? std::string(name) : excerpt(name);
  return {table != nullptr ? table->get(name) : nullptr, std::string(name),
          key_.empty() ? part : key_ + '.' + part, line_, *report_};
}

void Setting::error(std::string_view problem, std::string suggestion) const {
  report_->error(line_, fmt::format("{} {}.", key_, problem), std::move(suggestion));
}

void Setting::warn(std::string_view problem, std::string suggestion) const {
  report_->warn(line_, fmt::format("{} {}.", key_, problem), std::move(suggestion));
}

bool Setting::expect(bool right_type, std::string_view wanted) const {
  if (!right_type) error("has the wrong type", fmt::format("Write {}.", wanted));
  return right_type;
}

std::vector<Setting> Setting::members() const {
  std::vector<Setting> members;
  if (!*this || !expect(node_->is_table(), "a table, such as {} or { key = value }")) return members;
  for (const auto& [name, value] : *node_->as_table()) members.push_back((*this)[name.str()]);
  return members;
}

void Setting::allow_only(const Names& known) const {
  for (const auto& member : members()) {
    if (std::ranges::find(known, member.name()) != known.end()) continue;
    member.error("is not a known key", "No such key belongs here. " + suggest(member.name(), known));
    if (report_->untrusted) return;
  }
}

std::vector<Setting> Setting::items() const {
  std::vector<Setting> items;
  if (!*this || !expect(node_->is_array(), "a list in [ ], even for one entry")) return items;
  for (const auto& item : *node_->as_array()) {
    items.push_back({&item, {}, fmt::format("{}[{}]", key_, items.size()), line_, *report_});
  }
  return items;
}

std::vector<Setting> Setting::choices() const {
  auto all = items();
  if (*this && node_->is_array() && all.empty()) {
    error("is empty, so nothing could pass", "Give the list an entry, or remove its key.");
  }
  return all;
}

bool Setting::is_flag() const { return *this && node_->is_boolean(); }

std::optional<bool> Setting::flag() const {
  if (!*this || !expect(is_flag(), "true or false, without quotes")) return std::nullopt;
  return node_->value_exact<bool>();
}

std::optional<std::string> Setting::text() const {
  if (!*this || !expect(node_->is_string(), "text in quotes")) return std::nullopt;
  return node_->value_exact<std::string>();
}

std::optional<double> Setting::number() const {
  if (!*this) return std::nullopt;
  const auto value = node_->is_number() ? node_->value<double>() : std::nullopt;
  if (!expect(value && std::isfinite(*value), "a finite number without quotes, an integer below 2^53")) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::uint32_t> Setting::count(std::uint32_t least) const {
  if (!*this) return std::nullopt;
  const auto value = node_->value_exact<std::int64_t>();
  if (value && *value >= least && *value <= UINT32_MAX) return static_cast<std::uint32_t>(*value);
  error("is not a usable count", fmt::format("Write a whole number from {} to {}.", least, UINT32_MAX));
  return std::nullopt;
}

std::optional<Duration> Setting::duration() const {
  const auto written = text();
  if (!written) return std::nullopt;
  const auto value = parse_duration(*written);
  if (value && *value > Duration::zero()) return value;
  error("is not a length of time", R"(Write one above zero, such as "90s", "15m" or "1h30m".)");
  return std::nullopt;
}

std::optional<std::uint64_t> Setting::size() const {
  if (!*this) return std::nullopt;
  if (const auto bytes = parse_size(node_->value_exact<std::string>().value_or("")); bytes > 0U) return bytes;
  error("is not a size", R"(Write a whole number of B, KiB, MiB or GiB, such as "500MiB" or "20GiB".)");
  return std::nullopt;
}

std::optional<Literal> Setting::literal() const {
  if (const auto string = node_->value_exact<std::string>()) return Literal{Kind::string, *string};
  if (const auto truth = node_->value_exact<bool>()) {
    return Literal{Kind::boolean, fmt::to_string(*truth), *truth ? 1.0 : 0.0};
  }
  const auto value = expect(node_->is_number(), "a string, a number or a boolean") ? number() : std::nullopt;
  if (!value) return std::nullopt;
  return Literal{node_->is_integer() ? Kind::integer : Kind::fraction, fmt::to_string(*value), *value};
}

std::optional<std::size_t> Setting::choice(const Names& known) const {
  const auto value = text();
  if (!value) return std::nullopt;
  if (const auto found = std::ranges::find(known, *value); found != known.end()) return found - known.begin();
  error("cannot be " + excerpt(*value), suggest(*value, known));
  return std::nullopt;
}

std::optional<std::string> Setting::identifier() const {
  auto value = text();
  if (!value || is_name(*value)) return value;
  error(fmt::format("is {}, which is not a name", excerpt(*value)), std::string(name_rule));
  return std::nullopt;
}

Tags Setting::tags() const {
  Tags all;
  for (const auto& item : items()) {
    const auto tag = item.identifier();
    if (!tag) continue;
    all.add(*tag);
    auto& first_line = report_->tags.try_emplace(*tag, item.line()).first->second;
    first_line = std::min(first_line, item.line());
  }
  return all;
}

}  // namespace sealbus::policy
