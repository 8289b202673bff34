// The only file that includes Boost.Beast, which is slow to compile.
#include "http/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <optional>
#include <thread>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::http {
namespace {

namespace asio = boost::asio;
namespace web = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr Duration accept_pause = std::chrono::milliseconds(100);

Tcp::endpoint endpoint_of(std::string_view listen) {
  const auto colon = listen.rfind(':');
  const auto digits = listen.substr(colon + 1);
  auto host = colon == std::string_view::npos ? std::string_view() : listen.substr(0, colon);
  if (host.empty() || host == "localhost") host = "127.0.0.1";
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  std::uint16_t port = 0;
  const auto [end, bad_port] = std::from_chars(digits.begin(), digits.end(), port);
  error_code bad_host;
  const auto address = asio::ip::make_address(std::string(host), bad_host);
  if (bad_host || bad_port != std::errc{} || end != digits.end()) {
    throw Error(code::invalid_input(fmt::format("\"{}\" is not an address to listen at.", printable(listen)),
                                    "Give a port, or a numeric address and a port such as 127.0.0.1:9466."));
  }
  return {address, port};
}

Request request_of(web::request<web::string_body> message, std::stop_token stop) {
  const std::string target(message.target());
  const auto mark = std::min(target.find('?'), target.size());
  Request request{
      .method = message.method() == web::verb::head ? "GET" : std::string(message.method_string()),
      .path = target.substr(0, mark),
      .query = target.substr(std::min(mark + 1, target.size())),
      .body = std::move(message.body()),
      .stop = std::move(stop)};
  for (const auto& field : message) {
    std::string name(field.name_string());
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const auto [header, is_first] = request.headers.try_emplace(std::move(name));
    header->second.append(is_first ? "" : ", ").append(field.value().data(), field.value().size());
  }
  return request;
}

/// What the connections share.
struct Service {
  Handler handler;
  Options options;
  std::stop_source stopping;
  std::atomic<std::size_t> connections = 0;

  [[nodiscard]] Response answer(const Request& request) const {
    try {
      return handler(request);
    } catch (const std::exception&) {
      return {500, "The request failed.\n"};
    }
  }
};

/// Sockets belong to the one I/O thread, so a slow client never holds up a handler's.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, Service& service, asio::thread_pool& handlers)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        service_(service),
        handlers_(handlers),
        buffer_(service.options.header_bytes + service.options.body_bytes) {
    ++service_.connections;
  }
  Connection(const Connection&) = delete;
  ~Connection() { --service_.connections; }

  void read() {
    auto& parser = parser_.emplace();
    parser.header_limit(service_.options.header_bytes);
    parser.body_limit(service_.options.body_bytes);
    limit_time();
    web::async_read(socket_, buffer_, parser, [self = shared_from_this()](error_code error, std::size_t) {
      error ? self->refuse(error) : self->handle();
    });
  }

 private:
  void limit_time() {
    timer_.expires_after(service_.options.idle);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      if (self && self->timer_.expiry() <= asio::steady_timer::clock_type::now())
        std::ignore = self->socket_.close(error);
    });
  }

  void refuse(error_code error) {
    if (error == web::error::end_of_stream || !socket_.is_open()) return;
    keeps_alive_ = is_head_ = false;
    if (error == web::error::header_limit) return write({431, "The request's header is too large.\n"});
    if (error == web::error::body_limit) return write({413, "The request's body is too large.\n"});
    write({400, "The request is not well-formed HTTP.\n"});
  }

  void handle() {
    timer_.expires_at(asio::steady_timer::time_point::max());
    auto message = parser_.value().release();
    keeps_alive_ = message.keep_alive() && message.version() == 11;
    is_head_ = message.method() == web::verb::head;
    auto request = request_of(std::move(message), service_.stopping.get_token());
    asio::post(handlers_, [self = shared_from_this(), request = std::move(request)]() mutable {
      auto response = self->service_.answer(request);
      const auto home = self->socket_.get_executor();
      asio::post(home, [self = std::move(self), response = std::move(response)]() mutable {
        self->write(std::move(response));
      });
    });
  }

  void write(Response response) {
    response_ = {};
    response_.result(response.status);
    response_.keep_alive(keeps_alive_);
    response_.set(web::field::content_type, response.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) response_.insert(name, value);
    response_.content_length(response.body.size());
    if (!is_head_) response_.body() = std::move(response.body);
    limit_time();
    web::async_write(socket_, response_, [self = shared_from_this()](error_code error, std::size_t) {
      if (error) return;
      self->response_ = {};
      if (self->keeps_alive_) return self->read();
      std::ignore = self->socket_.shutdown(Tcp::socket::shutdown_send, error);
      self->drain();
    });
  }

  /// Closing with unread input resets the connection, and the client could lose the response.
  void drain() {
    socket_.async_read_some(asio::buffer(unwanted_),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              if (!error) self->drain();
                            });
  }

  Tcp::socket socket_;
  asio::steady_timer timer_;
  Service& service_;
  asio::thread_pool& handlers_;
  boost::beast::flat_buffer buffer_;
  std::optional<web::request_parser<web::string_body>> parser_;
  web::response<web::string_body> response_;
  std::array<char, limits::kib> unwanted_{};
  bool keeps_alive_ = false;
  bool is_head_ = false;
};

}  // namespace

class Server::Engine {
 public:
  Engine(const Tcp::endpoint& wanted, Handler handler, const Options& options)
      : service_{std::move(handler), options}, acceptor_(io_, wanted), handlers_(options.threads) {
    const auto bound = acceptor_.local_endpoint();
    const auto host = bound.address().to_string();
    address = fmt::format("{}:{}", bound.address().is_v6() ? '[' + host + ']' : host, bound.port());
    is_loopback = bound.address().is_loopback();
    accept();
    thread_ = std::jthread([this] { io_.run(); });
  }
  Engine(const Engine&) = delete;
  ~Engine() {
    service_.stopping.request_stop();
    io_.stop();
  }

  std::string address;
  bool is_loopback = false;

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, Tcp::socket socket) {
      if (!error && service_.connections < service_.options.connections)
        std::make_shared<Connection>(std::move(socket), service_, handlers_)->read();
      // Out of descriptors, it would otherwise spin.
      pause_.expires_after(error ? accept_pause : Duration::zero());
      pause_.async_wait([this](error_code) { accept(); });
    });
  }

  // Destroyed from the last up: the threads end first, and connections go before what they point to.
  Service service_;
  asio::io_context io_{1};
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_{io_};
  asio::thread_pool handlers_;
  std::jthread thread_;
};

Server::Server(std::string_view listen, Handler handler, const Options& options) {
  try {
    engine_ = std::make_unique<Engine>(endpoint_of(listen), std::move(handler), options);
  } catch (const boost::system::system_error& error) {
    throw Error(code::cannot_listen(
        fmt::format("Cannot listen at {}: {}.", printable(listen), error.code().message()),
        "Choose another port, or stop what is using this one."));
  }
}

Server::~Server() = default;

const std::string& Server::address() const { return engine_->address; }
bool Server::is_loopback() const { return engine_->is_loopback; }

}  // namespace sealbus::http
