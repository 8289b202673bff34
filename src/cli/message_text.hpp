#pragma once

#include <string>
#include <string_view>

#include "sealbus/message.hpp"
#include "sealbus/options.hpp"

// Messages and receipts as lines of output. They can come by the hundred thousand, so their JSON is written
// in place, without a document.
namespace sealbus::cli {

/// What its sender knows of a message before the receipt comes.
struct Sent {
  std::string_view sender;
  /// Empty for a reply.
  std::string_view topic;
  const SendOptions& options;
};

void print_receipt(const Receipt& receipt, const Sent& sent);

/// One line whatever the payload holds, and without --json one more for each attachment.
void print_message(const Message& message);
std::string message_json(const Message& message);
/// The id, sender, topic or tool, and tags.
std::string headline(const Message& message);

}  // namespace sealbus::cli
