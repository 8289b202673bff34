#pragma once

#include <string>

#include "sealbus/message.hpp"

namespace sealbus {

/// Renders a message for a model's prompt: a block that gives its type, sender, source and tags and marks
/// untrusted content as data, between delimiters that the content cannot forge.
std::string render_for_prompt(const Message& message);

}  // namespace sealbus
