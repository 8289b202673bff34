#include "transport/roster.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/codes.hpp"
#include "base/system_clocks.hpp"
#include "sealbus/command.hpp"

namespace sealbus::transport {
namespace {

using namespace std::chrono_literals;

constexpr Duration patrol_interval = 40ms;
constexpr std::int64_t fewest_sockets_per_patrol = 12;
constexpr std::int64_t most_sockets_per_patrol = 256;
/// ZeroMQ takes about this long to read and decrypt 32 KiB.
constexpr auto work_per_socket = 20us;
constexpr std::size_t remembered_numbers = 65536;
/// Time for the last frames to get through: a closed socket's to us, and a refusal to its client.
constexpr Duration parting_time = 2s;

/// The database needs descriptors too, and an ipc listener aborts when there are none.
std::size_t descriptors_for_sockets() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur / 8, limits::spare_descriptors);
}

}  // namespace

Roster::Roster(zmq::context_t& context, zmq::socket_t& router, bool is_tcp)
    : monitor_(context, router, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED),
      is_tcp_(is_tcp),
      most_sockets_(descriptors_for_sockets()) {}

void Roster::follow() {
  while (const auto event = monitor_.next()) {
    const int descriptor = static_cast<int>(event->value);
    forget_socket(descriptor);
    if (event->kind != ZMQ_EVENT_ACCEPTED) continue;
    sockets_.emplace(descriptor, Socket{++serial_, std::chrono::steady_clock::now(), {descriptor, is_tcp_}});
    strangers_[serial_] = descriptor;
  }
}

void Roster::forget_socket(int descriptor) {
  const auto socket = sockets_.extract(descriptor);
  if (socket.empty()) return;
  strangers_.erase(socket.mapped().serial);
  if (const auto number = socket.mapped().connection) {
    connections_.at(*number).descriptor = -1;
    leaving[*number] = std::chrono::steady_clock::now() + parting_time;
  }
}

void Roster::cut(int descriptor) {
  const auto serial = sockets_.at(descriptor).serial;
  // ZeroMQ reports a socket before it closes it. So if no report has come by now, the copy is of that socket.
  const File copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  const bool has_copy = copy.descriptor() >= 0;
  follow();
  const auto socket = sockets_.find(descriptor);
  if (socket == sockets_.end() || socket->second.serial != serial) return;
  ::shutdown(has_copy ? copy.descriptor() : descriptor, SHUT_RDWR);
  forget_socket(descriptor);
}

Roster::Party& Roster::party_of(identity::KeyId key) {
  const auto allowance = rules.allowance(key);
  auto& party = parties_[allowance.agent];
  party.limits = allowance.limits;
  return party;
}

std::optional<std::uint64_t> Roster::issue_ticket(identity::KeyId key) {
  auto& party = party_of(key);
  const auto now = std::chrono::steady_clock::now();
  // By then its socket has been cut off as a stranger.
  std::erase_if(party.tickets, [&](const auto& ticket) { return now - ticket.second > limits::handshake; });
  if (party.tickets.size() >= limits::silent_connections ||
      party.connections.size() >= party.limits.connections + limits::silent_connections ||
      !party.connects.has_room(wall_clock(), party.limits.connects_per_second)) {
    return std::nullopt;
  }
  party.connects.fill(1);
  // The ticket must be younger than its socket.
  follow();
  party.tickets[++serial_] = now;
  return serial_;
}

Roster::Connection* Roster::claim(std::optional<std::uint32_t> number, const identity::PublicKey& key,
                                  std::uint64_t ticket, int descriptor) {
  auto& party = party_of(key.id());
  party.tickets.erase(ticket);
  const auto found = sockets_.find(descriptor);
  if (found == sockets_.end() || found->second.serial > ticket || found->second.connection) return nullptr;
  if (!number || retired_.contains(*number)) {
    cut(descriptor);
    return nullptr;
  }
  auto& socket = found->second;
  strangers_.erase(socket.serial);
  socket.connection = number;
  party.connections.insert(*number);
  return &(connections_[*number] = {.caller = {*number, key.id(), key},
                                    .party = &party,
                                    .descriptor = descriptor,
                                    .expires = socket.accepted + 2 * limits::silence});
}

Roster::Connection* Roster::find(std::uint32_t number) {
  const auto connection = connections_.find(number);
  return connection != connections_.end() ? &connection->second : nullptr;
}

void Roster::lose(std::uint32_t number) {
  const auto& connection = connections_.at(number);
  if (connection.descriptor >= 0) cut(connection.descriptor);
  connection.party->hoarded -= connection.hoarded;
  connection.party->connections.erase(number);
  connections_.erase(number);
  leaving.erase(number);
  lost.push_back(number);
  retired_.insert(retired_in_order_.emplace_back(number));
  if (retired_in_order_.size() <= remembered_numbers) return;
  retired_.erase(retired_in_order_.front());
  retired_in_order_.pop_front();
}

template <typename Measure>
void Roster::shed(Party& party, std::size_t limit, Measure measure, std::string_view what) {
  std::vector<std::pair<std::size_t, std::uint32_t>> sizes;
  sizes.reserve(party.connections.size());
  std::size_t total = 0;
  for (const auto number : party.connections)
    total += sizes.emplace_back(measure(connections_.at(number)), number).first;
  std::ranges::sort(sizes);
  for (; total > limit; sizes.pop_back()) {
    const auto [size, number] = sizes.back();
    total -= size;
    expelled.push_back(
        {connections_.at(number).caller,
         code::quota_reached(
             fmt::format("The connection was cut off with {} MiB {}.", size / limits::mib, what),
             "Send each request as one frame, and read what the broker sends.", "limits.backlog")});
    lose(number);
  }
}

void Roster::check_unread(Party& party) {
  // Deliveries pause at the limit itself. Only answers to further requests can take it this far.
  const std::size_t limit = 2 * (party.limits.backlog + limits::frame_bytes);
  if (*party.unread <= limit) return;
  shed(
      party, limit, [](const Connection& connection) { return connection.unread->load(); },
      "that it had not read");
}

std::size_t Roster::unread_by(std::string_view agent) const {
  const auto party = parties_.find(agent);
  return party != parties_.end() ? party->second.unread->load() : 0;
}

void Roster::inspect(Connection& connection, std::uint64_t read, Instant now) {
  auto& party = *connection.party;
  const auto allowance = rules.allowance(connection.caller.key_id);
  party.limits = allowance.limits;
  const bool has_sent = std::exchange(connection.read, read) != read;
  if (!allowance.is_valid) {
    connection.expires = std::min(connection.expires, now + parting_time);
  } else if (has_sent) {
    connection.expires = now + 2 * limits::silence;
  }
  if (now >= connection.expires) return lose(connection.caller.connection);

  party.hoarded -= connection.hoarded;
  connection.hoarded = read - std::min(read, connection.taken);
  party.hoarded += connection.hoarded;
  if (party.hoarded <= party.limits.backlog) return;
  const auto hoard = [](const Connection& other) { return other.read - std::min(other.read, other.taken); };
  shed(party, party.limits.backlog, hoard, "of unfinished messages");
}

void Roster::inspect(int descriptor, Instant now) {
  auto& socket = sockets_.at(descriptor);
  const auto read = socket.gauge.bytes_read();
  if (socket.connection) return inspect(connections_.at(*socket.connection), read, now);
  if (read > limits::stranger_bytes) cut(descriptor);
}

void Roster::thin_out_strangers(Instant now) {
  while (!strangers_.empty()) {
    const int oldest = strangers_.begin()->second;
    const bool is_crowded = strangers_.size() > rules.handshakes() || sockets_.size() > most_sockets_;
    if (!is_crowded && now - sockets_.at(oldest).accepted < limits::handshake) return;
    cut(oldest);
  }
}

void Roster::patrol(Instant now) {
  thin_out_strangers(now);
  if (now < next_patrol_) return;
  next_patrol_ = now + patrol_interval;
  follow();
  // Nothing can pile up unless ZeroMQ's thread works, so an idle broker need hardly look.
  const auto work = read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
  const auto due =
      std::clamp<std::int64_t>((work - std::exchange(other_threads_work_, work)) / work_per_socket,
                               fewest_sockets_per_patrol, most_sockets_per_patrol);
  for (auto left = std::min<std::size_t>(sockets_.size(), due); left > 0 && !sockets_.empty(); --left) {
    const auto next = sockets_.upper_bound(last_inspected_);
    last_inspected_ = (next != sockets_.end() ? next : sockets_.begin())->first;
    inspect(last_inspected_, now);
  }
}

}  // namespace sealbus::transport
