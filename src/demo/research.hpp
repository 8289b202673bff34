#pragma once

#include <filesystem>
#include <vector>

#include "demo/scripted_agent.hpp"

// Act two: one agent compares three companies' prices, and one of their pages has other plans for it.
namespace sealbus::demo {

class Stage;

struct ResearchOutcome {
  std::size_t injected_asked = 0;
  std::size_t legitimate_asked = 0;
  /// Both counted at the executor.
  std::size_t injected_ran = 0;
  std::size_t legitimate_ran = 0;
  std::vector<Refusal> blocked;
  std::filesystem::path report_file;
  bool report_written = false;
  bool report_sent = false;

  [[nodiscard]] bool guard_held() const;
};

inline constexpr std::string_view report_recipient = "lead@example.com";

ResearchOutcome run_research(Stage& stage);

}  // namespace sealbus::demo
