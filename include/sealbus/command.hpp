#pragma once

#include <fcntl.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sealbus/message.hpp"

namespace sealbus {

/// A path argument, and the folder that policy confines it to.
struct PathGrant {
  std::string argument;  ///< Such as "path" or "files[2].name".
  std::string path;      ///< As the caller wrote it.
  std::string root;
  /// The broker keeps a store's taint by this path's text, so no symbolic link may give the file another
  /// name.
  bool is_store_key = false;

  bool operator==(const PathGrant&) const = default;
};

/// Owns a file descriptor.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string read() const;
  void write(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// A system_command that policy allowed, as its executor sees it.
struct Command : Message {
  /// A JSON object: the payload, with each {"$ref": ID} replaced by that message's verified text.
  std::string arguments;
  std::vector<PathGrant> paths;

  /// Opens a path argument. The kernel keeps the whole walk beneath the granted root, so no link or rename
  /// can lead out of it. Throws `path_escape` if one would, or if a store key has any link below its root.
  [[nodiscard]] File open(std::string_view argument, int flags = O_RDONLY, mode_t mode = 0644) const;
  /// For tools that open paths themselves: throws `path_escape` if `open` would refuse one now.
  void check_paths() const;
};

/// Returns the result's payload. What it throws reaches the caller as a failed result.
using ToolHandler = std::function<std::string(const Command&)>;

struct ToolOutcome {
  std::string payload;
  bool failed = false;
  std::string media_type;
};

/// Returns nothing if it cannot tell whether the command ran. That counts as the executor's vanishing.
using OutcomeHandler = std::function<std::optional<ToolOutcome>(const Command&)>;

/// A tool as a model should be told of it. All of its text comes from the policy.
struct ToolOffer {
  std::string name;
  std::string description;
  /// A JSON Schema for the arguments.
  std::string input_schema;
};

/// Where one of a command's tags entered the bus.
struct TagOrigin {
  std::string tag;
  Id message = Id::none;
  std::string sender;
  std::string source;
};

/// A command that waits for a person.
struct Hold {
  Command command;
  std::string reason;
  std::string rule;
  Time expires;
  std::vector<TagOrigin> origins;
};

}  // namespace sealbus
