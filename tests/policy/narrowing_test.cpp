#include <fmt/format.h>

#include <random>

#include "base/paths.hpp"
#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string args() {
    return fmt::format(
        "args = {{p = {{{}}}, u = {{{}}}, n = {{{}}}, b = {{{}}}}}",
        pick({"", "under = ['/']", "under = ['/a']", "under = ['/a/b', '/c']", "matches = '/a.*'",
              "max_length = 4"}),
        pick({"", "domains = ['*']", "domains = ['a.test']", "domains = ['*.a.test', 'a.test']"}),
        pick({"", "optional = true", "optional = false", "min = 1", "max = 2", "one_of = [1, 3]",
              "approval_above = 1"}),
        pick({"", "accepts = []", "accepts = ['web']", "accepts = ['web', 'pay']", "approval = true",
              "max_length = 9"}));
  }

  std::string tool() {
    return fmt::format("tools.t = {{{}, accepts = [{}], approval_tags = [{}], accepts_when = [{}]}}\n",
                       args(), pick({"", "'web'"}), pick({"", "'pay'"}),
                       pick({"", "{tags = ['web'], args.p.under = ['/a/b']}"}));
  }

  Attempt attempt() {
    const auto body = pick({"\"text\"", R"({"$ref":"7"})", R"([{"$ref":"7"}])"});
    Attempt attempt{"wide", "t",
                    fmt::format(R"({{"p":"{}","u":"http://{}/",{}"b":{}}})",
                                pick({"/a", "/a/b/c", "/a/b", "/c", "/a/../c"}),
                                pick({"a.test", "a.test", "w.a.test", "b.test"}),
                                pick({"", "\"n\":1,", "\"n\":2,", "\"n\":3,"}), body),
                    tags()};
    if (has(body, "$ref")) attempt.attachments = {{Id{7}, "page", tags()}};
    return attempt;
  }

 private:
  std::string pick(std::initializer_list<const char*> options) {
    return std::data(options)[random_() % options.size()];
  }
  Tags tags() { return random_() % 2 == 0 ? Tags{} : Tags{pick({"web", "pay"})}; }

  std::mt19937 random_;
};

bool no_wider(const Decision& narrow, const Decision& wide) {
  if (narrow.outcome == Outcome::denied) return true;
  if (narrow.outcome < wide.outcome) return false;
  return wide.paths.empty() ||
         (!narrow.paths.empty() && path_below(wide.paths[0].root, narrow.paths[0].root));
}

TEST_CASE("a narrower level never widens a grant") {
  std::size_t narrowed = 0;
  std::size_t passed_every_level = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Generator generate(seed);
    auto toml = generate.tool();
    toml += fmt::format("roles.wide.tools.t = {{}}\nroles.narrow.tools.t = {{{}}}", generate.args());
    const auto policy = loaded(toml);
    for (int round = 0; round < 30; ++round) {
      Attempt attempt = generate.attempt();
      Decision wider = attempt.under(*policy);
      attempt.role = "narrow";
      for (int level = 0; level < 3; ++level) {
        if (level > 0) attempt.scopes.push_back("tools.t." + generate.args());
        Decision decision = attempt.under(*policy);
        if (!no_wider(decision, wider)) FAIL("seed ", seed, " widens ", attempt.arguments, " under ", toml);
        narrowed += decision.outcome > wider.outcome ? 1 : 0;
        wider = std::move(decision);
      }
      passed_every_level += wider.outcome != Outcome::denied ? 1 : 0;
    }
  }
  // The property would hold emptily if the generator made only denials.
  CHECK(narrowed > 500);
  CHECK(passed_every_level > 50);
}

}  // namespace
}  // namespace sealbus::policy::testing
