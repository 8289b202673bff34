#include "support/http.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

namespace sealbus::test {

File dial(const std::string& address) {
  File socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 30};
  ::setsockopt(socket.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in target{.sin_family = AF_INET,
                           .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                           .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::connect(socket.descriptor(), reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0)
    throw std::runtime_error("Nothing listens at " + address);
  return socket;
}

std::string http_exchange(const std::string& address, std::string_view request) {
  const auto socket = dial(address);
  ::send(socket.descriptor(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string response;
  std::array<char, 4096> chunk{};
  for (;;) {
    const auto count = ::recv(socket.descriptor(), chunk.data(), chunk.size(), 0);
    if (count < 0 && errno == EAGAIN) throw std::runtime_error("The server never closed the connection");
    if (count <= 0) return response;
    response.append(chunk.data(), count);
  }
}

std::string http_get(const std::string& address, const std::string& target) {
  return http_exchange(address,
                       "GET " + target + " HTTP/1.1\r\nHost: " + address + "\r\nConnection: close\r\n\r\n");
}

}  // namespace sealbus::test
