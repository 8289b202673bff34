#pragma once

#include <array>
#include <chrono>
#include <map>

#include "monitor/exposition.hpp"
#include "policy/policy.hpp"
#include "state/tree.hpp"

namespace sealbus::monitor {

/// What has happened since the broker started. No label is text that an agent chose.
class Counters {
 public:
  Counters();

  void count(const state::Tree& tree, const policy::Policy& policy);
  void count(const fb::EventUnion& event);
  void count_commit(std::chrono::duration<double> taken);

  void write(Exposition& out) const;

 private:
  static constexpr std::size_t types = static_cast<std::size_t>(fb::Type::MAX) + 1;
  static constexpr std::size_t verdicts = static_cast<std::size_t>(fb::Verdict::MAX) + 1;
  static constexpr std::array commit_bounds = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5};

  using ByVerdict = std::array<std::uint64_t, verdicts>;
  struct ToolCounts {
    ByVerdict commands{};
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
  };

  ToolCounts& counts_of(std::string_view tool, const policy::Policy& policy);
  void write_tools(Exposition& out) const;
  void write_commits(Exposition& out) const;

  std::array<ByVerdict, types> messages_{};
  std::map<std::string, ToolCounts, std::less<>> tools_;
  std::map<std::string, std::uint64_t, std::less<>> denials_;
  std::array<std::uint64_t, static_cast<std::size_t>(fb::Event::MAX) + 1> events_{};
  std::uint64_t payload_bytes_ = 0;
  std::uint64_t deliveries_ = 0;
  std::uint64_t dead_letters_ = 0;
  /// The last is for those beyond all bounds.
  std::array<std::uint64_t, commit_bounds.size() + 1> commits_{};
  double commit_seconds_ = 0;
};

}  // namespace sealbus::monitor
