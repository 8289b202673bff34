#include "lineage/influence.hpp"

namespace sealbus::lineage {

void AgentMemory::add(Id moment, Id session, Id message) {
  all_.add(moment, message);
  by_session_[session].add(moment, message);
}

Id AgentMemory::latest_in(const std::vector<Id>& sessions, Id cleared, Id end) const {
  std::pair latest(cleared, Id::none);
  for (const Id session : sessions) {
    if (const auto found = by_session_.find(session); found != by_session_.end())
      found->second.advance(latest, end);
  }
  return latest.second;
}

Id AgentMemory::latest(Id cleared, Id end) const {
  std::pair latest(cleared, Id::none);
  all_.advance(latest, end);
  return latest.second;
}

Id StoreMemory::latest(std::string_view key, Id cleared, Id end) const {
  std::pair latest(cleared, Id::none);
  const auto consider = [&](std::string_view touched) {
    if (const auto found = by_key_.find(touched); found != by_key_.end()) found->second.advance(latest, end);
  };
  consider(key);
  consider("");
  if (!key.empty() && !key.starts_with('/')) return latest.second;

  for (auto slash = key.find('/'); slash != std::string_view::npos; slash = key.find('/', slash + 1)) {
    consider(key.substr(0, std::max<std::size_t>(slash, 1)));
  }
  const auto folder = std::string(key) + (key.size() > 1 ? "/" : "");
  for (auto below = by_key_.lower_bound(folder); below != by_key_.end() && below->first.starts_with(folder);
       ++below) {
    below->second.advance(latest, end);
  }
  return latest.second;
}

}  // namespace sealbus::lineage
