#pragma once

#include "console/api.hpp"
#include "console/door.hpp"

namespace sealbus::console {

struct Options {
  std::string listen;
  std::vector<std::string> origins;
  Credentials credentials;
  Formats formats;
  /// Hands a link to the person who started the console. It is called on any thread, on one at a time.
  Door::Announce announce;
};

/// Serves the page for as long as it lives. It has announced the first link once it is made.
class Console {
 public:
  explicit Console(const Options& options);

  [[nodiscard]] const http::Server& server() const { return server_; }

 private:
  http::Response answer(const http::Request& request);
  http::Response route(const http::Request& request);
  http::Response call(std::string_view verb, const http::Request& request);

  Door door_;
  Api api_;
  http::Server server_;
};

}  // namespace sealbus::console
