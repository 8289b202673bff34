#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sealbus/message.hpp"

struct pg_conn;
struct pg_result;

namespace sealbus::cluster {

/// Bytes for a `bytea`, as opposed to text.
struct Bytes {
  std::string_view bytes;
};

/// A statement's parameter in PostgreSQL's binary form. It borrows text and bytes.
class Parameter {
 public:
  Parameter(std::int64_t number);
  Parameter(const std::string& text);
  Parameter(Bytes bytes);
  Parameter(const std::vector<std::int64_t>& numbers);

  [[nodiscard]] unsigned type() const { return type_; }
  [[nodiscard]] std::string_view value() const { return borrowed_.empty() ? owned_ : borrowed_; }

 private:
  unsigned type_;
  std::string owned_;
  std::string_view borrowed_;
};

class Rows {
 public:
  explicit Rows(pg_result* result);

  [[nodiscard]] int size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Empty for NULL.
  [[nodiscard]] std::string_view bytes(int row, int column) const;
  /// Of a `bigint` or a `boolean`. NULL is 0.
  [[nodiscard]] std::int64_t number(int row, int column) const;
  [[nodiscard]] std::string text(int row, int column) const { return std::string(bytes(row, column)); }

 private:
  std::shared_ptr<pg_result> result_;
};

/// A connection to the database's primary, made when it is needed. Each statement is a transaction of its own
/// and one round trip, so a broker that is paused holds no lock. Every failure throws `database_failed`,
/// after which the statement may or may not have been committed.
class Session {
 public:
  /// `patience` bounds each statement, and the wait for each host.
  Session(std::string database, std::string name, Duration patience);

  Rows run(const std::string& sql, const std::vector<Parameter>& parameters = {}, Duration extra = {});
  /// Several statements without parameters, as one transaction.
  void run_script(const std::string& sql);
  /// From then on, a wait also ends when this is stopped.
  void obey(std::stop_token stop) { stop_ = std::move(stop); }
  /// Drops the connection. The next one tries another host first, in case this one has been deposed.
  [[noreturn]] void fail(std::string_view cause);

 private:
  void connect();
  /// Sends what has been queued, and returns the last result once its transaction has ended.
  Rows finish(int queued, Duration patience);

  std::string database_;
  std::string name_;
  Duration patience_;
  std::stop_token stop_;
  /// libpq's lists `host`, `hostaddr` and `port`, once a connection has shown them.
  std::map<std::string, std::string> hosts_;
  std::shared_ptr<pg_conn> connection_;
  std::map<std::string, std::string> prepared_;
  std::string warning_;
};

}  // namespace sealbus::cluster
