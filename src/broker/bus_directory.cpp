#include "broker/bus_directory.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "policy/load.hpp"

namespace sealbus::broker {
namespace {

constexpr std::string_view serving_name = "serve.lock";
constexpr std::string_view open_name = "open.lock";

/// Locks on the open file, not the process, so they also keep two brokers in one process apart.
File take_lock(const BusDirectory& bus, std::string_view name, bool wait) {
  const auto path = bus.data() / name;
  File file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.descriptor() < 0) throw_io_error("open", path);
  flock whole{.l_type = F_WRLCK};
  if (::fcntl(file.descriptor(), wait ? F_OFD_SETLKW : F_OFD_SETLK, &whole) != 0) {
    throw Error(code::bus_in_use(fmt::format("Another broker is using {}.", printable(bus.data().string())),
                                 "Use that one, or stop it first."));
  }
  return file;
}

}  // namespace

std::vector<std::filesystem::path> BusDirectory::key_files() const {
  std::vector<std::filesystem::path> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(keys(), no_folder)) {
    if (entry.path().extension() == ".key") files.push_back(entry.path());
  }
  return files;
}

std::string BusDirectory::read_policy() const {
  if (!std::filesystem::exists(policy_file())) {
    throw Error(code::no_bus(
        fmt::format("There is no sealbus.toml in {}.", printable(std::filesystem::absolute(root).string())),
        "Run `sealbus init` there, or name the bus with --dir or SEALBUS_DIR."));
  }
  return read_file(policy_file(), limits::policy_bytes);
}

std::shared_ptr<const policy::Policy> BusDirectory::cluster_policy() const {
  if (::access(policy_file().c_str(), R_OK) != 0) return nullptr;
  const auto policy = policy::load_policy(read_policy(), "sealbus.toml");
  return policy && (*policy)->cluster ? *policy : nullptr;
}

std::string addresses_of_cluster(const policy::Policy& policy) {
  return fmt::format("{}", fmt::join(policy.advertise, ", "));
}

std::optional<std::string> BusDirectory::served_at() const {
  const File file(::open((data() / serving_name).c_str(), O_RDONLY | O_CLOEXEC));
  flock whole{.l_type = F_RDLCK};
  if (::fcntl(file.descriptor(), F_OFD_GETLK, &whole) != 0 || whole.l_type == F_UNLCK) return std::nullopt;
  return file.read();
}

DataLock::DataLock(const BusDirectory& bus, bool serving) {
  if (::mkdir(bus.data().c_str(), 0700) == 0) {
    sync_folder_of(bus.data());
  } else if (errno != EEXIST) {
    throw_io_error("create", bus.data());
  }
  if (serving) {
    serving_.emplace(take_lock(bus, serving_name, false));
    if (::ftruncate(serving_->descriptor(), 0) != 0) throw_io_error("write", bus.data() / serving_name);
  }
  open_.emplace(take_lock(bus, open_name, serving));
}

void DataLock::announce(std::string_view endpoint) const {
  if (serving_) serving_->write(endpoint);
}

}  // namespace sealbus::broker
