#include "store/inventory.hpp"

#include <fmt/format.h>
#include <rocksdb/db.h>
#include <unistd.h>
#include <xxhash.h>

#include <fstream>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "store/watermark.hpp"

namespace sealbus::store {

namespace fs = std::filesystem;

constexpr std::string_view inventory_name = "INVENTORY";

void Inventory::fail(std::string_view file, std::string_view problem) const {
  throw Error(code::storage_failed(fmt::format("{} is {}.", printable((directory_ / file).string()), problem),
                                   std::string(damage_remedy)));
}

std::string Inventory::current_manifest() const {
  std::string name;
  std::ifstream(directory_ / "CURRENT") >> name;
  return name;
}

void Inventory::check() const {
  std::ifstream noted(directory_ / inventory_name);
  const bool was_used = noted || Watermark::read(directory_).value_or(0) > 0;
  if (was_used && !fs::exists(directory_ / "CURRENT")) fail("CURRENT", "missing");

  std::string manifest;
  std::size_t size = 0;
  std::uint64_t checksum = 0;
  if (!(noted >> manifest >> size >> checksum) || manifest != current_manifest()) return;
  if (!fs::exists(directory_ / manifest)) fail(manifest, "missing");
  const auto bytes = read_file(directory_ / manifest, SIZE_MAX);
  if (bytes.size() < size || XXH3_64bits(bytes.data(), size) != checksum)
    fail(manifest, "damaged or cut short");

  // A flush since then may have made those logs needless.
  if (bytes.size() > size) return;
  for (std::string log; noted >> log;) {
    if (!fs::exists(directory_ / log)) fail(log, "missing");
  }
}

void Inventory::take(rocksdb::DB& db) {
  const std::scoped_lock lock(mutex_);
  const auto manifest = current_manifest();
  const File file(::open((directory_ / manifest).c_str(), O_RDONLY | O_CLOEXEC));
  // A compaction has just replaced it, and will take the inventory itself.
  if (file.descriptor() < 0 && errno == ENOENT) return;
  const auto bytes = file.read();
  if (::fdatasync(file.descriptor()) != 0) throw_io_error("sync", directory_ / manifest);
  auto text = fmt::format("{} {} {}\n", manifest, bytes.size(), XXH3_64bits(bytes.data(), bytes.size()));

  std::uint64_t oldest_needed = UINT64_MAX;
  db.GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &oldest_needed);
  for (const auto& log : fs::directory_iterator(directory_)) {
    const auto name = log.path().filename().string();
    if (name.ends_with(".log") && std::strtoull(name.c_str(), nullptr, 10) >= oldest_needed)
      text.append(name) += '\n';
  }
  // Creating it syncs the folder, and with that the names of those logs.
  const auto next = directory_ / fmt::format("{}.new", inventory_name);
  fs::remove(next);
  create_file(next, text, 0600);
  replace_file(next, directory_ / inventory_name);
}

void Inventory::refresh(rocksdb::DB& db) noexcept {
  try {
    take(db);
  } catch (const std::exception&) {
    // The last inventory still holds, and the next commit reports a disk that has failed.
  }
}

}  // namespace sealbus::store
