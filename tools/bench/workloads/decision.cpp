// Measures one policy decision, from JSON text to verdict, under a small policy and a large one.
#include <fmt/format.h>

#include <random>

#include "harness/process.hpp"
#include "policy/gate.hpp"
#include "policy/load.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

constexpr std::size_t grants_per_role = 5;
constexpr std::size_t calls = 200'000;

/// A kind of tool. In each text, {0} is the tool's number.
struct Shape {
  std::string_view rules;
  std::string_view grant;
  std::string_view arguments;
};

constexpr std::array<Shape, 3> shapes = {{
    {"accepts_when = [{{tags = ['web'], args.path.under = ['/data/{0}/public']}}]\n"
     "store = 'files'\nstore_key = 'path'\nargs.path.under = ['/data']",
     "args.path.under = ['/data/{0}']", R"({{"path":"/data/{0}/public/2024/prices.csv"}})"},
    {"accepts = ['web']\nsource_arg = 'url'\nargs.url.domains = ['site{0}.test', '*.site{0}.test']\n"
     "args.action.one_of = ['read', 'click']\nargs.depth = {{type = 'integer', min = 0, max = 3}}",
     "args.depth.max = 2", R"({{"url":"https://www.site{0}.test/news?page=2","action":"read","depth":1}})"},
    {"accepts = ['web']\nargs.to.matches = '[a-z.]+@team{0}\\.test'\nargs.subject.max_length = "
     "200\nargs.body = {{}}",
     "",
     R"({{"to":"reports@team{0}.test","subject":"Weekly prices","body":"The report is in the usual folder."}})"},
}};

std::string filled(std::string_view Shape::*text, std::size_t tool) {
  return fmt::format(fmt::runtime(shapes.at(tool % shapes.size()).*text), tool);
}

std::string policy_text(std::size_t size) {
  std::string toml;
  for (std::size_t n = 0; n < size; ++n) {
    toml += fmt::format("[tools.tool{0}]\n{1}\n[roles.role{0}]\n", n, filled(&Shape::rules, n));
    for (std::size_t offset = 0; offset < grants_per_role; ++offset) {
      const auto tool = (n + offset) % size;
      toml += fmt::format("tools.tool{} = {{{}}}\n", tool, filled(&Shape::grant, tool));
    }
  }
  return toml;
}

/// Each call picks any role and any of its tools, so that a large policy pays for its cache misses.
double median_microseconds(std::size_t size) {
  const auto rules = policy::load_policy(policy_text(size), "generated").or_throw();
  const Tags taint = {"web"};
  const Tags carried;
  std::mt19937 random(1);
  std::vector<double> times(calls);
  for (double& time : times) {
    const std::size_t caller = random() % size;
    const std::size_t called = (caller + random() % grants_per_role) % size;
    const auto role = fmt::format("role{}", caller);
    const auto tool = fmt::format("tool{}", called);
    const auto arguments = filled(&Shape::arguments, called);

    const auto start = Clock::now();
    const auto decision = policy::decide(*rules, {*rules->role(role), tool, arguments, taint, carried});
    time = since(start) / 1us;
    if (decision.outcome != policy::Outcome::allowed) throw Error(decision.why);
  }
  return quantile(std::move(times), 0.5);
}

}  // namespace

void decisions(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    for (const std::size_t size : {10, 1000}) {
      const auto workload = fmt::format("decision-{}", size);
      if (!settings.wants(workload)) continue;
      results.add({workload, "sealbus", "", "us", fmt::format("{0} roles and {0} tools", size)},
                  in_process("decider", [&] { return median_microseconds(size); }));
    }
  }
}

}  // namespace sealbus::bench
