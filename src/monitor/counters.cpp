#include "monitor/counters.hpp"

#include <algorithm>

namespace sealbus::monitor {
namespace {

constexpr std::size_t labelled_tools = 200;
/// No tool can have this name.
constexpr std::string_view other_tools = "(other)";

template <typename Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

std::uint64_t size_of(const std::vector<fb::Run>& runs) {
  std::uint64_t size = 0;
  for (const auto& run : runs) size += run.end() - run.first();
  return size;
}

}  // namespace

// A series that begins at 1 hides its first increase, so each code starts at 0.
Counters::Counters() {
  for (const auto& known : code::all) {
    if (known.kind == ErrorKind::denied) denials_.emplace(known.name, 0);
  }
}

void Counters::count(const state::Tree& tree, const policy::Policy& policy) {
  payload_bytes_ += tree.body_bytes() - tree.size() * wire::salt_bytes;
  ++events_[index_of(fb::Event::Published)];
  for (state::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto header = tree.header(leaf);
    const auto& ruling = tree.ruling(leaf);
    const Type type = header.type();
    ++messages_[index_of(type)][index_of(ruling.verdict)];
    if (ruling.verdict == state::Verdict::denied) ++denials_[ruling.why.code];
    if (type == Type::system_command) {
      ++counts_of(header.subject(), policy).commands[index_of(ruling.verdict)];
    } else if (type == Type::tool_result && ruling.verdict == state::Verdict::allowed) {
      auto& counts = counts_of(header.subject(), policy);
      ++(header.failed() ? counts.failed : counts.succeeded);
    }
  }
}

void Counters::count(const fb::EventUnion& event) {
  ++events_[index_of(event.type)];
  if (const auto* refused = event.AsRefused()) denials_[refused->denial->code] += 1 + refused->unrecorded;
  if (const auto* handed = event.AsHanded()) deliveries_ += size_of(handed->read) + size_of(handed->withheld);
  if (const auto* buried = event.AsBuried()) dead_letters_ += size_of(buried->messages);
}

void Counters::count_commit(std::chrono::duration<double> taken) {
  ++commits_[std::ranges::lower_bound(commit_bounds, taken.count()) - commit_bounds.begin()];
  commit_seconds_ += taken.count();
}

Counters::ToolCounts& Counters::counts_of(std::string_view tool, const policy::Policy& policy) {
  if (const auto known = tools_.find(tool); known != tools_.end()) return known->second;
  const bool gets_label = policy.tool(tool) != nullptr && tools_.size() < labelled_tools;
  return tools_[std::string(gets_label ? tool : other_tools)];
}

void Counters::write(Exposition& out) const {
  out.family("messages_total", "counter", "Signed messages that were judged.");
  for (const auto type : fb::EnumValuesType()) {
    for (const auto verdict : fb::EnumValuesVerdict()) {
      if (verdict > fb::Verdict::allowed && type != fb::Type::system_command) continue;
      out.sample(
          fmt::format(R"({{type="{}",verdict="{}"}})", fb::EnumNameType(type), fb::EnumNameVerdict(verdict)),
          messages_[index_of(type)][index_of(verdict)]);
    }
  }
  out.family("denials_total", "counter", "Denied messages and refused requests.");
  for (const auto& [name, count] : denials_) out.sample(fmt::format(R"({{code="{}"}})", name), count);
  out.family("log_entries_total", "counter", "Entries that were added to the log.");
  for (const auto event : fb::EnumValuesEvent()) {
    if (event != fb::Event::NONE)
      out.sample(fmt::format(R"({{event="{}"}})", fb::EnumNameEvent(event)), events_[index_of(event)]);
  }
  out.counter("payload_bytes_total", "Bytes of payload that were stored.", payload_bytes_);
  out.counter("deliveries_total", "Messages and references that were handed to agents.", deliveries_);
  out.counter("dead_letters_total", "Messages that subscribers gave up on.", dead_letters_);
  write_tools(out);
  write_commits(out);
}

void Counters::write_tools(Exposition& out) const {
  out.family("commands_total", "counter", "Commands that were judged.");
  for (const auto& [tool, counts] : tools_) {
    for (const auto verdict : fb::EnumValuesVerdict()) {
      out.sample(fmt::format(R"({{tool="{}",verdict="{}"}})", tool, fb::EnumNameVerdict(verdict)),
                 counts.commands[index_of(verdict)]);
    }
  }
  out.family("results_total", "counter", "Results that executors sent.");
  for (const auto& [tool, counts] : tools_) {
    out.sample(fmt::format(R"({{tool="{}",outcome="succeeded"}})", tool), counts.succeeded);
    out.sample(fmt::format(R"({{tool="{}",outcome="failed"}})", tool), counts.failed);
  }
}

void Counters::write_commits(Exposition& out) const {
  out.family("commit_seconds", "histogram", "Time to write and sync one round.");
  std::uint64_t so_far = 0;
  for (std::size_t index = 0; index < commits_.size(); ++index) {
    so_far += commits_[index];
    const auto bound = index < commit_bounds.size() ? fmt::to_string(commit_bounds[index]) : "+Inf";
    out.sample(fmt::format(R"(_bucket{{le="{}"}})", bound), so_far);
  }
  out.sample("_sum", commit_seconds_);
  out.sample("_count", so_far);
}

}  // namespace sealbus::monitor
