#include "systems/system.hpp"

#include "systems/sealbus.hpp"

namespace sealbus::bench {

Traffic Traffic::adjusted(const Settings& settings) const {
  Traffic traffic = *this;
  traffic.size = settings.size.value_or(size);
  traffic.topics = settings.topics;
  return traffic;
}

std::size_t Traffic::fitting(std::size_t bytes, std::size_t most) const {
  return std::clamp<std::size_t>(bytes / size, 1, most);
}

const std::string& TopicCycle::next() {
  if (count_ > 1) topic_ = fmt::format("bench.{}", sent_++ % count_);
  return topic_;
}

std::unique_ptr<System> start_system(std::string_view name, const Settings& settings,
                                     const Traffic& traffic) {
  if (name == "sealbus") return std::make_unique<Sealbus>(settings, traffic);
  auto peer = name.starts_with("redis") ? start_redis(settings, traffic) : start_jetstream(settings, traffic);
  return name.ends_with("-signed") ? with_signatures(std::move(peer), traffic) : std::move(peer);
}

}  // namespace sealbus::bench
