#include "postgres/postgres.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <memory>
#include <thread>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "identity/keys.hpp"

namespace sealbus::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view settings = R"(
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
synchronous_standby_names = 'standby'
wal_keep_size = 4GB
max_wal_size = 4GB
wal_buffers = 16MB
wal_retrieve_retry_interval = 100ms
log_checkpoints = off
)";

}  // namespace

Postgres::Postgres(const fs::path& parent, const std::array<std::uint16_t, 2>& ports)
    : user_(::geteuid()), group_(::getegid()) {
  if (user_ == 0) {
    const auto* nobody = ::getpwnam("nobody");
    if (nobody == nullptr) throw std::runtime_error("PostgreSQL refuses root, and there is no user nobody");
    user_ = nobody->pw_uid;
    group_ = nobody->pw_gid;
  }
  std::string pattern = fs::absolute(parent) / "sealbus-postgres-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
  primary_ = {folder_ / "one", ports[0]};
  standby_ = {folder_ / "two", ports[1]};
  try {
    set_up();
  } catch (...) {
    tear_down();
    throw;
  }
}

Postgres::~Postgres() { tear_down(); }

void Postgres::set_up() {
  if (::chown(folder_.c_str(), user_, group_) != 0) throw std::runtime_error("cannot hand over the folder");
  std::array<std::uint8_t, 16> secret{};
  identity::fill_random(secret);
  const auto password = identity::to_hex(secret);
  write(folder_ / "password", password);
  write(folder_ / "passfile", fmt::format("*:*:*:*:{}\n", password));
  run({"initdb", "--pgdata", primary_.data, "--username=postgres", "--auth=scram-sha-256", "--pwfile",
       folder_ / "password", "--no-sync", "--no-locale", "--encoding=UTF8"});
  write(primary_.data / "postgresql.conf", std::string(settings));
  start(primary_, standby_);
  await("true");
  ask(fmt::format("CREATE ROLE sealbus LOGIN PASSWORD '{}'", password));
  ask("ALTER DATABASE postgres OWNER TO sealbus");
  clone_primary();
}

void Postgres::tear_down() {
  crash(standby_);
  crash(primary_);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Postgres::write(const fs::path& path, const std::string& text) const {
  std::ofstream(path) << text;
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  if (::chown(path.c_str(), user_, group_) != 0)
    throw std::runtime_error("cannot hand over " + path.string());
}

std::string Postgres::address(const Server& server, std::string_view user) const {
  return fmt::format("host=127.0.0.1 port={} user={} dbname=postgres passfile='{}'", server.port, user,
                     (folder_ / "passfile").string());
}

std::string Postgres::database() const {
  return fmt::format("{} host=127.0.0.1,127.0.0.1 port={},{}", address(primary_, "sealbus"), primary_.port,
                     standby_.port);
}

pid_t Postgres::spawn(std::vector<std::string> words) const {
  words.front() = fs::path(SEALBUS_POSTGRES_PROGRAMS) / words.front();
  if (!fs::exists(words.front()))
    throw std::runtime_error(words.front() + " is missing: install the package postgresql");
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const auto log_path = folder_ / "log";
  std::array<char*, 1> environment{};
  const pid_t pid = ::fork();
  if (pid < 0) throw std::runtime_error("cannot start " + words.front());
  if (pid > 0) return pid;

  const int log = ::open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const bool is_ready = ::dup2(log, STDOUT_FILENO) >= 0 && ::dup2(log, STDERR_FILENO) >= 0 &&
                        ::chdir(folder_.c_str()) == 0 && ::setpgid(0, 0) == 0 &&
                        (::geteuid() == user_ ||
                         (::setgroups(0, nullptr) == 0 && ::setgid(group_) == 0 && ::setuid(user_) == 0)) &&
                        ::prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0;
  if (is_ready) ::execve(pointers.front(), pointers.data(), environment.data());
  ::_exit(EXIT_FAILURE);
}

void Postgres::run(std::vector<std::string> words) const {
  int status = 0;
  if (::waitpid(spawn(std::move(words)), &status, 0) < 0 || status != 0)
    throw std::runtime_error("PostgreSQL failed: " + read_file(folder_ / "log", limits::mib));
}

void Postgres::start(Server& server, const Server& upstream) const {
  server.pid = spawn({"postgres", "-D", server.data, "-p", std::to_string(server.port), "-c",
                      "primary_conninfo=application_name=standby " + address(upstream, "postgres")});
}

void Postgres::crash(Server& server) {
  if (server.pid == 0) return;
  ::kill(server.pid, SIGQUIT);
  ::waitpid(std::exchange(server.pid, 0), nullptr, 0);
}

std::string Postgres::ask(const std::string& sql) const {
  const auto target = address(primary_, "postgres") + " options='-c synchronous_commit=local'";
  const std::unique_ptr<PGconn, void (*)(PGconn*)> connection(PQconnectdb(target.c_str()), PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) throw std::runtime_error(PQerrorMessage(connection.get()));
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(connection.get(), sql.c_str()), PQclear);
  if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
    throw std::runtime_error(PQerrorMessage(connection.get()));
  return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

void Postgres::await(const std::string& condition) const {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(50ms)) {
    if (PQping(address(primary_, "postgres").c_str()) == PQPING_OK && ask("SELECT " + condition) == "t")
      return;
  }
  throw std::runtime_error(
      fmt::format("PostgreSQL never came to {}: {}", condition, read_file(folder_ / "log", limits::mib)));
}

void Postgres::set(const std::string& name, const std::string& value) const {
  const auto loaded = ask("SELECT pg_conf_load_time()");
  ask(fmt::format("ALTER SYSTEM SET {} = '{}'", name, value));
  ask("SELECT pg_reload_conf()");
  await(fmt::format("pg_conf_load_time() > '{}'", loaded));
}

void Postgres::clone_primary() {
  fs::remove_all(standby_.data);
  run({"pg_basebackup", "--dbname", address(primary_, "postgres"), "--pgdata", standby_.data,
       "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest"});
  write(standby_.data / "standby.signal", "");
  start_standby();
}

void Postgres::stop_standby() { crash(standby_); }

void Postgres::start_standby() {
  if (standby_.pid == 0) start(standby_, primary_);
  await("EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')");
}

void Postgres::fail_over() {
  crash(primary_);
  std::swap(primary_, standby_);
  if (primary_.pid == 0) start(primary_, standby_);
  await("pg_promote(wait_seconds => 120)");
  clone_primary();
}

}  // namespace sealbus::test
