#include <doctest/doctest.h>

#include <random>

#include "state/state.hpp"
#include "store/database.hpp"
#include "support/bus.hpp"

using namespace sealbus;

namespace {

constexpr std::size_t leaves = 12;

Id publish_tree(state::State& state) {
  constexpr std::array<char, wire::salt_bytes> salt{};
  wire::Builder builder;
  wire::BatchBuilder batch(Id::none, 0);
  for (std::size_t leaf = 0; leaf < leaves; ++leaf)
    batch.add(wire::write_header(builder, {.subject = "news"}), {salt.data(), salt.size()}, "text");
  const auto rule = [](const state::Envelope& envelope, state::Ruling& ruling) {
    if (raw(envelope.id) % 2 == 0) ruling.taint.add("web");
  };
  return state.publish({}, {{.sender = "scout"}, batch.headers(), batch.bodies(), batch.digests()}, rule)
      ->id();
}

}  // namespace

TEST_CASE("added tags show in the rulings of those messages alone, cached or not, and change no entry") {
  const test::TempDir folder;
  store::Database database(folder.path() / "db");
  const auto storage = database.writer();
  state::State state(*storage);
  const std::array trees = {publish_tree(state), publish_tree(state)};
  const std::string logged(state.log.entry(trees[0])->bytes());

  std::map<Id, std::pair<Tags, Tags>> expected;
  for (const Id tree : trees) {
    for (std::size_t leaf = 0; leaf < leaves; ++leaf)
      expected[tree + leaf].first = leaf % 2 == 0 ? Tags{"web"} : Tags{};
  }
  std::mt19937 random(7);
  for (int round = 0; round < 40; ++round) {
    const std::string tag = "tag" + std::to_string(random() % 6);
    const bool is_carried = random() % 2 == 0;
    const auto leaf = random() % leaves;
    const Id first = trees.at(random() % 2) + leaf;
    const Id end = first + 1 + random() % (leaves - leaf);
    fb::TaggedT tagged{.tags = {tag}, .by = 9000};
    (is_carried ? tagged.carried : tagged.messages).emplace_back(raw(first), raw(end));
    state.record({}, state::event(tagged));
    for (Id id = first; id < end; id = id + 1) {
      auto& [own, carried] = expected[id];
      if (!own.contains(tag)) (is_carried ? carried : own).add(tag);
    }

    state::State reopened(*storage);
    for (const auto& [id, tags] : expected) {
      const auto message = state.log.at(id);
      REQUIRE(message.ruling().taint == tags.first);
      REQUIRE(message.ruling().carried == tags.second);
      REQUIRE(message.ruling() == reopened.log.at(id).ruling());
      REQUIRE(message.tree->rulings().size() <= leaves);
    }
  }
  CHECK(state.log.entry(trees[0])->bytes() == logged);
}
