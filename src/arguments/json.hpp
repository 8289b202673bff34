#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"

namespace sealbus::arguments {

enum class Kind : std::uint8_t { null, boolean, integer, fraction, string, array, object };

struct Value {
  Kind kind = Kind::null;
  /// A reference to text that the caller has not read.
  bool withheld = false;
  /// Its name, if it is a member of an object.
  std::string_view key;
  /// A string after unescaping, or any other scalar as it was written.
  std::string_view text;
  double number = 0;
  std::vector<Value> children;

  /// A {"$ref": "ID"} is a string whose text is empty until it is bound to its attachment.
  Id reference = Id::none;
  /// The bytes that spell the reference.
  std::string_view spelling;

  [[nodiscard]] const Value* member(std::string_view name) const;
};

/// A JSON object that every parser reads the same way. It points into the text that it was read from.
class Document {
 public:
  /// `invalid_arguments` for anything else, and `bad_reference` for a malformed {"$ref": ...}.
  static Result<Document> read(std::string_view json);

  Document(Document&&) = default;

  Value root;
  /// In the order of the text.
  std::vector<Value*> references;

 private:
  Document() = default;

  std::vector<char> strings_;
};

/// Someone's text for an error message: printable, in quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

/// A key for a denial, which outlives the payload in the log: in quotes only if it is a short, plain name.
std::string mention(std::string_view key);

}  // namespace sealbus::arguments
