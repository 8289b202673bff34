#include "faults/failing_disk.hpp"

#include <algorithm>
#include <cstdlib>

namespace sealbus::test {

int cycles(int usual) {
  const char* const most = std::getenv("SEALBUS_FAULT_CYCLES");
  return most != nullptr ? std::min(usual, std::stoi(most)) : usual;
}

std::mt19937 seeded() {
  const char* const seed = std::getenv("SEALBUS_FAULT_SEED");
  return std::mt19937(seed != nullptr ? std::stoul(seed) : 1);
}

FailingDisk::FailingDisk(const std::filesystem::path& root) : root_(std::filesystem::canonical(root)) {
  sync_all();
}

Launch FailingDisk::launch(const Names& faults) const {
  Launch launch{faults};
  launch.environment.insert(
      launch.environment.end(),
      {"LD_PRELOAD=" SEALBUS_BUILD_DIR "/tests/libfailing_disk.so", "ASAN_OPTIONS=verify_asan_link_order=0",
       "FAULT_ROOT=" + root_.string(), "FAULT_LEDGER=" + (notes_.path() / "ledger").string()});
  return launch;
}

}  // namespace sealbus::test
