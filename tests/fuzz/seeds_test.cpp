#include <doctest/doctest.h>

#include <random>

#include "base/text.hpp"
#include "fuzz/target.hpp"

namespace sealbus::fuzz {
namespace {

std::string damaged(std::string input, std::mt19937& random) {
  const auto at = random() % input.size();
  switch (random() % 4) {
    case 0:
      return input.erase(at, 1 + random() % 8);
    case 1:
      return input.insert(at, input.substr(random() % input.size(), 8));
    default:
      input[at] = static_cast<char>(random());
      return input;
  }
}

TEST_CASE("each parser accepts its seeds, and keeps its properties when they are damaged") {
  REQUIRE_FALSE(targets().empty());
  for (const auto& named : targets()) {
    INFO(named.first);
    const Target& target = named.second;
    std::mt19937 random(1);
    int refused = 0;
    for (const auto& seed : target.seeds()) {
      CHECK_MESSAGE(target.check(seed), printable(seed));
      for (int round = 0; round < 200; ++round) {
        const auto input = damaged(seed, random);
        INFO(printable(input));
        CHECK_NOTHROW(refused += target.check(input) ? 0 : 1);
      }
    }
    CHECK(refused > 0);
  }
}

}  // namespace
}  // namespace sealbus::fuzz
