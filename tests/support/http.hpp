#pragma once

#include <string>
#include <string_view>

#include "sealbus/command.hpp"

namespace sealbus::test {

/// A connection to the port of an address such as "127.0.0.1:9466", always on loopback.
File dial(const std::string& address);
/// Sends exactly these bytes, and returns all that comes back until the server closes.
std::string http_exchange(const std::string& address, std::string_view request);
std::string http_get(const std::string& address, const std::string& target);

}  // namespace sealbus::test
