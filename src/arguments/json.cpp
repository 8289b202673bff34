#include "arguments/json.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::arguments {
namespace {

namespace ondemand = simdjson::ondemand;

/// Beyond these JavaScript rounds what Python and Java keep exact.
constexpr double largest_integer = 9007199254740991.0;
constexpr std::size_t most_digits = 17;

[[noreturn]] void refuse(std::string_view fault, std::string remedy) {
  throw Error(code::invalid_arguments(fmt::format("The JSON {}.", fault), std::move(remedy)));
}

[[noreturn]] void refuse_reference() {
  throw Error(code::bad_reference(
      "A \"$ref\" is malformed.",
      R"(Write {"$ref": "ID"} as an argument's whole value, with the id in quotes and no other key.)"));
}

std::size_t significant_digits(std::string_view number) {
  number = number.substr(0, number.find_first_of("eE"));
  const auto first = number.find_first_of("123456789");
  if (first == std::string_view::npos) return 0;
  number = number.substr(first, number.find_last_of("123456789") - first + 1);
  return number.size() - std::ranges::count(number, '.');
}

void refuse_duplicates(const std::vector<Value>& members) {
  if (members.size() < 2) return;
  std::vector<std::string_view> keys(members.size());
  std::ranges::transform(members, keys.begin(), &Value::key);
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    refuse(fmt::format("repeats a key {}", mention(*twice)), "Give each key once.");
  }
}

/// On-demand parsing validates only what it visits, so this visits everything.
struct TreeBuilder {
  std::string_view original;
  const char* padded;
  std::vector<char>& strings;
  std::size_t values = 0;

  void read(ondemand::value source, Value& value, std::size_t depth) {
    if (depth > limits::json_depth || ++values > limits::json_values) {
      refuse(fmt::format("has more than {} levels or {} values", limits::json_depth, limits::json_values),
             "Send bulky data as one string.");
    }
    switch (source.type().value()) {
      case ondemand::json_type::object:
        return read_object(source, value, depth);
      case ondemand::json_type::array:
        value.kind = Kind::array;
        for (ondemand::value item : source.get_array()) read(item, value.children.emplace_back(), depth + 1);
        return;
      case ondemand::json_type::string:
        value.kind = Kind::string;
        value.spelling = token(source);
        value.text = keep(source.get_string());
        return;
      case ondemand::json_type::number:
        return read_number(source, value);
      case ondemand::json_type::boolean:
        value.kind = Kind::boolean;
        value.text = token(source);
        value.number = source.get_bool().value() ? 1 : 0;
        return;
      case ondemand::json_type::null:
        value.text = token(source);
        if (value.text != "null" || !source.is_null()) throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
    }
  }

  void read_object(ondemand::value source, Value& value, std::size_t depth) {
    const char* opening = token(source).data();
    value.kind = Kind::object;
    for (ondemand::field field : source.get_object()) {
      if (value.children.empty() && depth == 0) value.children.reserve(4);
      Value& member = value.children.emplace_back();
      member.key = keep(field.unescaped_key());
      read(field.value(), member, depth + 1);
    }
    refuse_duplicates(value.children);

    const Value* target = value.member("$ref");
    if (target == nullptr) return;
    const auto id = target->kind == Kind::string ? parse_id(target->text) : std::nullopt;
    if (!id || depth == 0 || value.children.size() != 1) refuse_reference();
    const char* closing = std::find(target->spelling.end(), original.end(), '}');
    value = {.kind = Kind::string, .key = value.key, .reference = *id, .spelling = {opening, closing + 1}};
  }

  void read_number(ondemand::value source, Value& value) const {
    value.text = token(source);
    value.number = source.get_double();
    value.kind = value.text.find_first_of(".eE") == std::string_view::npos ? Kind::integer : Kind::fraction;
    const auto digits = significant_digits(value.text);
    if ((value.kind == Kind::integer && std::abs(value.number) > largest_integer) || digits > most_digits ||
        (digits > 0 && !std::isnormal(value.number))) {
      refuse("has a number that some parsers would round",
             "Send it as a string, or keep integers below 2^53 and other numbers to 17 digits.");
    }
  }

  [[nodiscard]] std::string_view token(ondemand::value& source) const {
    const std::string_view raw = source.raw_json_token();
    return original.substr(raw.data() - padded, raw.find_last_not_of(" \t\r\n") + 1);
  }

  /// Unescaping never lengthens a string, so `strings` stays within what was reserved and never moves.
  std::string_view keep(std::string_view text) {
    if (text.find('\0') != std::string_view::npos) {
      refuse("has a NUL character, where some programs would end the string", "Remove each \\u0000.");
    }
    strings.insert(strings.end(), text.begin(), text.end());
    return {strings.data() + strings.size() - text.size(), text.size()};
  }
};

void find_references(Value& value, std::vector<Value*>& found) {
  if (value.reference != Id::none) found.push_back(&value);
  for (auto& child : value.children) find_references(child, found);
}

struct Workspace {
  ondemand::parser parser;
  std::string padded;
};

void parse(std::string_view json, Workspace& workspace, Value& root, std::vector<char>& strings) {
  if (json != without_bom(json)) refuse("begins with a byte order mark", "Remove its first three bytes.");
  workspace.padded.assign(json).append(simdjson::SIMDJSON_PADDING, '\0');
  ondemand::document source =
      workspace.parser.iterate(workspace.padded.data(), json.size(), workspace.padded.size());
  if (source.type() != ondemand::json_type::object) {
    refuse("is not an object", R"(Name each value, as in {"path": "/shared/notes.txt"}.)");
  }
  strings.reserve(json.size());
  TreeBuilder{json, workspace.padded.data(), strings}.read(source.get_value(), root, 0);
  if (source.current_location().error() == simdjson::SUCCESS) {
    refuse("goes on after the object's end", "Send exactly one object.");
  }
}

std::string_view fault_of(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "is empty";
    case simdjson::UTF8_ERROR:
      return "is not UTF-8";
    case simdjson::STRING_ERROR:
      return "has a bad escape or half of a surrogate pair in a string";
    case simdjson::UNESCAPED_CHARS:
      return "has a raw line break or control character in a string";
    case simdjson::UNCLOSED_STRING:
      return "has a string that is never closed";
    case simdjson::NUMBER_ERROR:
      return "has a malformed or enormous number";
    default:
      return "is malformed";
  }
}

}  // namespace

const Value* Value::member(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Value::key);
  return found == children.end() ? nullptr : &*found;
}

Result<Document> Document::read(std::string_view json) {
  // Small commands reuse their thread's buffers. A large one must not pin its own.
  thread_local Workspace reused;
  Workspace temporary;
  Document document;
  try {
    parse(json, json.size() <= 64 * limits::kib ? reused : temporary, document.root, document.strings_);
  } catch (const Error& error) {
    return error.denial();
  } catch (const simdjson::simdjson_error& error) {
    return code::invalid_arguments(fmt::format("The JSON {}.", fault_of(error.error())),
                                   "Send one object in UTF-8, with keys and strings in double quotes and no "
                                   "comments or trailing commas.");
  }
  find_references(document.root, document.references);
  return document;
}

std::string excerpt(std::string_view text) {
  std::size_t end = std::min(text.size(), limits::name_bytes);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
  return fmt::format("'{}{}'", printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::string mention(std::string_view key) {
  constexpr std::size_t longest = 32;
  return key.size() <= longest && is_name(key) ? fmt::format("'{}'", key) : "with an unusual name";
}

}  // namespace sealbus::arguments
