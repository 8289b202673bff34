#include "http/server.hpp"

#include <future>
#include <list>

#include "support/bus.hpp"
#include "support/http.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

http::Response echo(const http::Request& request) {
  if (request.path == "/throw") throw std::runtime_error("a secret");
  return {.body = request.method + '|' + request.path + '|' + request.query + '|' +
                  std::string(request.header("x-note")) + '|' + request.body,
          .headers = {{"X-Seen", "yes"}}};
}

}  // namespace

TEST_CASE("requests reach the handler in parts, several on a connection") {
  const http::Server server("0", echo);
  CHECK(server.is_loopback());
  const auto both =
      http_exchange(server.address(),
                    "POST /a?b=c HTTP/1.1\r\nX-Note: 1\r\nx-note: 2\r\nContent-Length: 2\r\n\r\nhi"
                    "HEAD /d HTTP/1.1\r\nConnection: close\r\n\r\n");
  CHECK(both.find("POST|/a|b=c|1, 2|hiHTTP/1.1 200") != std::string::npos);
  CHECK(both.find("X-Seen: yes") != std::string::npos);
  CHECK(both.ends_with("Content-Length: 9\r\n\r\n"));

  const auto failed = http_get(server.address(), "/throw");
  CHECK(failed.starts_with("HTTP/1.1 500"));
  CHECK(failed.find("secret") == std::string::npos);
}

TEST_CASE("oversized and malformed requests are refused") {
  const http::Server server("0", echo, {.header_bytes = 256, .body_bytes = 8});
  const auto status = [&](const std::string& request) {
    return http_exchange(server.address(), request).substr(9, 3);
  };
  CHECK(status("GET / HTTP/1.1\r\nA: " + std::string(5000, 'a') + "\r\n\r\n") == "431");
  CHECK(status("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n123456789") == "413");
  CHECK(status("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n123456789\r\n0\r\n\r\n") == "413");
  CHECK(status("\x01nonsense\r\n\r\n") == "400");
}

TEST_CASE("an unfinished request times out, and connections are counted") {
  const http::Server hasty("0", echo, {.idle = 50ms});
  CHECK(http_exchange(hasty.address(), "GET / HT").empty());

  const http::Server small("0", echo, {.idle = 10min, .connections = 1});
  std::optional<File> only(dial(small.address()));
  CHECK(http_get(small.address(), "/").empty());
  only.reset();
  eventually([&] { return !http_get(small.address(), "/").empty(); });
}

TEST_CASE("idle clients and a waiting handler hold up nobody") {
  std::promise<void> entered;
  std::future<std::string> waiting;
  const http::Server server("0", [&](const http::Request& request) {
    if (request.path != "/wait") return echo(request);
    entered.set_value();
    eventually([&] { return request.stop.stop_requested(); });
    return http::Response{};
  });
  std::list<File> idle;
  while (idle.size() < 40) idle.push_back(dial(server.address()));
  waiting = std::async(std::launch::async, http_get, server.address(), "/wait");
  entered.get_future().wait();
  CHECK(http_get(server.address(), "/b").ends_with("GET|/b|||"));
}

TEST_CASE("a bad or taken address is an error") {
  const http::Server server("localhost:0", echo);
  CHECK_FAILS("cannot_listen", http::Server(server.address(), echo));
  for (const char* listen : {"", "name:80", "127.0.0.1:", "70000", "80x"})
    CHECK_FAILS("invalid_input", http::Server(listen, echo));
}
