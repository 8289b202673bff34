#pragma once

#include <deque>
#include <functional>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::detect {

using Writer = std::function<void(std::string_view name, const std::string& profile)>;

/// Profiles by name. They change with every message, so each is saved a while after its first change.
template <typename Profile>
class Shelf {
 public:
  [[nodiscard]] const Profile* find(std::string_view name) const {
    const auto slot = slots_.find(name);
    return slot != slots_.end() ? &slot->second.profile : nullptr;
  }

  Profile& edit(std::string_view name, Time now) {
    auto slot = slots_.find(name);
    if (slot == slots_.end()) slot = slots_.try_emplace(std::string(name)).first;
    if (!std::exchange(slot->second.is_unsaved, true)) unsaved_.emplace_back(now, &*slot);
    return slot->second.profile;
  }

  const Profile& restore(std::string_view name, const std::string& bytes) {
    return slots_[std::string(name)].profile = Profile::unpack(bytes);
  }

  /// Saves some of those that are due. True if more are.
  bool save_due(Time now, const Writer& write) {
    const auto is_due = [&] {
      return !unsaved_.empty() && std::chrono::abs(now - unsaved_.front().first) >= delay;
    };
    for (std::size_t saved = 0; saved < step && is_due(); ++saved) save_oldest(write);
    return is_due();
  }

  void save_all(const Writer& write) {
    while (!unsaved_.empty()) save_oldest(write);
  }

 private:
  /// The rest of the limit is for a backlog and the commit.
  static constexpr Duration delay = limits::unsaved_profile * 5 / 6;
  static constexpr std::size_t step = 64;

  struct Slot {
    Profile profile;
    bool is_unsaved = false;
  };

  void save_oldest(const Writer& write) {
    auto& [name, slot] = *unsaved_.front().second;
    write(name, slot.profile.pack());
    slot.is_unsaved = false;
    unsaved_.pop_front();
  }

  TextMap<Slot> slots_;
  std::deque<std::pair<Time, typename TextMap<Slot>::value_type*>> unsaved_;
};

}  // namespace sealbus::detect
