// Measures one policy decision, from JSON text to verdict, under a small policy and a large one.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "policy/gate.hpp"
#include "policy/load.hpp"

namespace {

using namespace sealbus;

constexpr std::size_t grants_per_role = 5;
constexpr std::size_t decisions = 200'000;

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
  std::vector<double> times(decisions);
  for (double& time : times) {
    const std::size_t caller = random() % size;
    const std::size_t called = (caller + random() % grants_per_role) % size;
    const auto role = fmt::format("role{}", caller);
    const auto tool = fmt::format("tool{}", called);
    const auto arguments = filled(&Shape::arguments, called);

    const auto start = std::chrono::steady_clock::now();
    const auto decision = policy::decide(*rules, {*rules->role(role), tool, arguments, taint, carried});
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    if (decision.outcome != policy::Outcome::allowed) throw Error(decision.why);
  }
  std::ranges::nth_element(times, times.begin() + decisions / 2);
  return times[decisions / 2];
}

}  // namespace

int main(int argc, char** argv) {
  const bool json = argc == 2 && std::string_view(argv[1]) == "--json";
  if (argc > 1 && !json) {
    fmt::print(stderr, "Usage: {} [--json]\n", argv[0]);
    return 2;
  }
  for (const std::size_t size : {10, 1000}) {
    const double median = median_microseconds(size);
    if (json) {
      fmt::print(R"({{"workload":"decision-{}","system":"sealbus","value":{:.2f},"unit":"us"}}{})", size,
                 median, '\n');
    } else {
      fmt::print("{0} roles and {0} tools: {1:.2f} µs a decision at the median\n", size, median);
    }
  }
}
