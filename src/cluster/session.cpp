#include "cluster/session.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::cluster {
namespace {

// PostgreSQL's numbers for its own types never change.
constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;
constexpr Oid bigint_array_type = 1016;

constexpr int binary_format = 1;
constexpr int stop_check_ms = 100;

// A plan is kept while the tables grow from nothing, so it must use the indexes from the start. A statement
// whose broker has given up on it should not go on waiting for a lock.
constexpr const char* session_settings =
    "SET client_min_messages = warning; SET default_transaction_isolation = 'read committed';"
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;"
    "SET client_connection_check_interval = '1s'";

template <typename Plain>
void append_plain(std::string& bytes, Plain value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string on_one_line(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string line;
  for (std::string word; words >> word;) line.append(line.empty() ? "" : " ").append(word);
  if (line.ends_with('.') || line.ends_with('?')) line.pop_back();
  return printable(line);
}

/// A commit whose wait for the standby is cancelled succeeds, with a warning that has no code of its own. So
/// every warning counts as a failure.
void hear_notice(void* warning, const PGresult* notice) {
  *static_cast<std::string*>(warning) = PQresultErrorMessage(notice);
}

}  // namespace

Parameter::Parameter(std::int64_t number) : type_(bigint_type) { append_plain(owned_, htobe64(number)); }
Parameter::Parameter(const std::string& text) : type_(text_type), borrowed_(text) {}
Parameter::Parameter(Bytes bytes) : type_(bytea_type), borrowed_(bytes.bytes) {}

Parameter::Parameter(const std::vector<std::int64_t>& numbers) : type_(bigint_array_type) {
  // One dimension, no NULLs, the elements' type, their count, and the first index.
  for (const std::uint32_t word : {1U, 0U, bigint_type, static_cast<std::uint32_t>(numbers.size()), 1U})
    append_plain(owned_, htobe32(word));
  for (const auto number : numbers) {
    append_plain(owned_, htobe32(sizeof number));
    append_plain(owned_, htobe64(number));
  }
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

std::string_view Rows::bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::int64_t Rows::number(int row, int column) const {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes(row, column)) number = number << 8U | byte;
  return static_cast<std::int64_t>(number);
}

Session::Session(std::string database, std::string name, Duration patience)
    : database_(std::move(database)), name_(std::move(name)), patience_(patience) {}

void Session::fail(std::string_view cause) {
  const auto reason = fmt::format("The cluster's database failed: {}.", on_one_line(cause));
  connection_.reset();
  for (auto& [keyword, list] : hosts_) {
    if (const auto comma = list.find(','); comma != std::string::npos)
      list = fmt::format("{},{}", list.substr(comma + 1), list.substr(0, comma));
  }
  throw Error(code::database_failed(
      reason,
      "Check PostgreSQL and its synchronous standby, and `database` under [cluster] in sealbus.toml."));
}

// Only libpq's blocking form moves on from a host that does not answer.
void Session::connect() {
  const auto seconds = std::to_string(std::clamp<std::int64_t>(patience_.count() / 2000, 2, 10));
  std::vector<const char*> keywords{"dbname", "connect_timeout", "target_session_attrs", "application_name"};
  std::vector<const char*> values{database_.c_str(), seconds.c_str(), "read-write", name_.c_str()};
  for (const auto& [keyword, list] : hosts_) {
    keywords.push_back(keyword.c_str());
    values.push_back(list.c_str());
  }
  keywords.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), /*expand_dbname=*/1), PQfinish);
  auto* connection = connection_.get();
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0)
    fail(PQerrorMessage(connection));

  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfo(connection),
                                                                               PQconninfoFree);
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    const std::string keyword = option->keyword;
    if (option->val != nullptr && (keyword == "host" || keyword == "hostaddr" || keyword == "port"))
      hosts_[keyword] = option->val;
  }
  prepared_.clear();
  warning_.clear();
  PQsetNoticeReceiver(connection, hear_notice, &warning_);
  finish(PQsendQuery(connection, session_settings), patience_);
}

Rows Session::finish(int queued, Duration patience) {
  auto* connection = connection_.get();
  if (queued == 0) fail(PQerrorMessage(connection));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  // A result can come before its commit does. Only the end of the results vouches for that.
  for (Rows last(nullptr);;) {
    const int unsent = PQflush(connection);
    if (unsent < 0) fail(PQerrorMessage(connection));
    while (PQisBusy(connection) == 0) {
      PGresult* result = PQgetResult(connection);
      if (!warning_.empty()) {
        PQclear(result);
        fail(warning_);
      }
      if (result == nullptr) return last;
      last = Rows(result);
      if (PQresultStatus(result) == PGRES_FATAL_ERROR) fail(PQresultErrorMessage(result));
    }
    pollfd socket{PQsocket(connection), static_cast<short>(POLLIN | (unsent != 0 ? POLLOUT : 0))};
    const bool is_ready = ::poll(&socket, 1, stop_check_ms) > 0;
    if (is_ready && PQconsumeInput(connection) == 0) fail(PQerrorMessage(connection));
    if (!is_ready && stop_.stop_requested()) fail("the broker is stopping");
    if (!is_ready && std::chrono::steady_clock::now() > deadline)
      fail(fmt::format("it did not answer within {}", format_duration(patience)));
  }
}

void Session::run_script(const std::string& sql) {
  if (!connection_) connect();
  finish(PQsendQuery(connection_.get(), sql.c_str()), patience_);
}

Rows Session::run(const std::string& sql, const std::vector<Parameter>& parameters, Duration extra) {
  if (!connection_) connect();
  const int count = static_cast<int>(parameters.size());
  std::vector<Oid> types(count);
  std::vector<const char*> values(count);
  std::vector<int> sizes(count);
  for (int index = 0; index < count; ++index) {
    types[index] = parameters[index].type();
    values[index] = parameters[index].value().data();
    sizes[index] = static_cast<int>(parameters[index].value().size());
  }
  const auto [statement, is_new] = prepared_.try_emplace(sql, std::to_string(prepared_.size()));
  const char* name = statement->second.c_str();
  if (is_new) finish(PQsendPrepare(connection_.get(), name, sql.c_str(), count, types.data()), patience_);
  const std::vector<int> formats(count, binary_format);
  return finish(PQsendQueryPrepared(connection_.get(), name, count, values.data(), sizes.data(),
                                    formats.data(), binary_format),
                patience_ + extra);
}

}  // namespace sealbus::cluster
