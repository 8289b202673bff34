#include "recovery/opened.hpp"

#include "store/copies.hpp"

namespace sealbus::recovery {

std::unique_ptr<Opened> Opened::clone(const std::filesystem::path& directory,
                                      const std::filesystem::path& scratch, std::string& why_not) {
  store::clone_closed(directory, scratch);
  auto opened = if_whole(scratch, why_not, Durability::cloned);
  const auto name = scratch.string();
  for (auto at = why_not.find(name); at != std::string::npos; at = why_not.find(name, at + 1))
    why_not.replace(at, name.size(), directory.string());
  return opened;
}

std::unique_ptr<Opened> Opened::if_whole(const std::filesystem::path& directory, std::string& why_not,
                                         Durability durability) {
  try {
    auto opened = std::make_unique<Opened>(directory, durability);
    opened->database.read_through();
    return opened;
  } catch (const Error& error) {
    if (code::storage_failed != error.code()) throw;
    why_not = error.denial().reason;
    return nullptr;
  }
}

void Opened::commit() {
  state.views.flush();
  transaction->commit();
}

void Opened::commit_if_large() {
  if (transaction->pending_bytes() >= 4 * limits::mib) commit();
}

void for_each_entry(const store::Remains& remains, Id first,
                    const std::function<void(Id, wire::Buffer)>& visit) {
  for (auto key = remains.seek(state::key_of(first)); key; key = remains.seek(*key + '\0')) {
    if (auto entry = remains.get(state::Family::log, *key))
      visit(state::last_id(*key), wire::Buffer(std::move(*entry)));
  }
}

}  // namespace sealbus::recovery
