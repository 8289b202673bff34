#include "lineage/source.hpp"

#include <future>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "recall/fleet.hpp"

namespace sealbus::test {
namespace {

using fb::Recalled;

void check_covers(Recalled what, std::string_view recalled, const Names& covered, const Names& spared) {
  const fb::RecallOpenedT terms{.what = what, .pattern = lineage::Source::pattern(what, recalled).or_throw()};
  for (const auto& text : covered) CHECK_MESSAGE(lineage::Source(text).is_under(terms), text);
  for (const auto& text : spared) CHECK_MESSAGE(!lineage::Source(text).is_under(terms), text);
}

TEST_CASE("a source is the same however it is spelled") {
  check_covers(
      Recalled::source, poisoned_url,
      {"HTTPS://EVIL.example/a/page", "http://evil.example:80/a/page/", "https://evil.example.:0443/a/page#x",
       "https://me:pw@evil.example/a/%70age?", "https://evil.example//b/%2e%2e/a/./page",
       " https://ev\til.example/a/page\n", "https:\\\\evil.example\\a\\page", "https:evil.example/a/page",
       "https://%65vil.example/a/page", "https://ｅｖｉｌ。example/a/page", "evil.example/a/page",
       "https://good.example\\@evil.example/a/page", "https://evil.example/../a/page"},
      {"https://evil.example/a/page2", "https://evil.example/a/Page", "https://evil.example:8443/a/page",
       "https://evil.example/a/page?n=2", "https://good.example/evil.example/a/page", ""});
  check_covers(Recalled::source, "/shared/in.txt", {"/shared/in.txt"}, {"/shared/in.txt2"});
  check_covers(Recalled::prefix, "https://evil.example/a/",
               {"http://EVIL.example/a/b?c", "https://evil.example/a"},
               {"https://evil.example/ab", "https://evil.example/a/../b"});
  check_covers(Recalled::prefix, "https://evil.example", {poisoned_url}, {"https://evil.example.org/"});
  check_covers(
      Recalled::domain, "Evil.Example",
      {"ftp://a.b.evil.example:21/", "https://evil.example\\@good.example/"},
      {"https://notevil.example/", "https://evil.example.org/", "https://evil.example@good.example/"});
  check_covers(Recalled::domain, "bücher.example",
               {"https://xn--bcher-kva.example/", "https://BÜCHER.example/"}, {"https://bucher.example/"});
  check_covers(Recalled::domain, "192.0.2.1", {"http://0xc0.0.2.1/", "http://3221225985/"},
               {"http://192.0.2.10/"});
}

TEST_CASE("a time is read with its zone, or as how long ago") {
  const Time now = time_at(1798891200250);
  CHECK(parse_time(format_time(now), {}) == now);
  CHECK(parse_time("2027-01-02T13:30:00.25+01:30", {}) == now);
  CHECK(parse_time("2h", now) == now - 2h);
  for (const auto* text : {"", "2027-01-02", "2027-01-02T12:00:00", "2027-01-02T12:00:00Zx"})
    CHECK(!parse_time(text, now));
}

TEST_CASE_FIXTURE(Fleet, "a recalled source is refused in messages and in any argument, under observe too") {
  const Tool browse(*this, "browse");
  const Tool fetch(*this, "fetch");
  auto observer = connect("observer");
  const auto radius = recall({{"source", "https://evil.example/a"}, {"match", "prefix"}});
  CHECK_EQ(radius["counts"]["messages"], 0);

  restart();
  CHECK_FAILS("source_recalled", observer.call("browse", url("https://x@EVIL.example./b/../a/page")));
  CHECK_FAILS("source_recalled",
              observer.call("fetch", R"({"request": {"urls": ["http://evil.example/a"]}})"));
  const auto link = scout.publish("docs.link", poisoned_url);
  CHECK_FAILS("source_recalled", scout.call("browse", object({{"url", ref_to(link)}})));
  CHECK_FALSE(observer.call("browse", url("https://evil.example/b")).failed);
  CHECK_FALSE(is_exposed("scout", radius));
  CHECK_FAILS("source_recalled", page());
  CHECK_MESSAGE(is_exposed("scout", radius), "it has evidently read the page");
  CHECK_EQ(browse.runs() + fetch.runs(), 1);
}

TEST_CASE_FIXTURE(Fleet, "more URLs than can be compared quickly are refused while a source is recalled") {
  const Tool fetch(*this, "fetch");
  const auto request = [](const json& value) { return json{{"request", value}}.dump(); };
  const auto many = request(Names(2049, "https://good.example/"));
  const auto radius = recall({{"source", poisoned_url}});
  CHECK_FALSE(scout.call("fetch", request(Names(2048, "https://good.example/"))).failed);
  CHECK_FAILS("too_large", scout.call("fetch", many));
  CHECK_FAILS("too_large", scout.call("fetch", request("https://good.example" + std::string(300'000, '/'))));
  lift(radius);
  CHECK_FALSE(scout.call("fetch", many).failed);
}

TEST_CASE_FIXTURE(Fleet, "asking for a recalled source is no violation") {
  recall({{"source", poisoned_url}});
  CHECK_FAILS("source_recalled", scout.call("browse", url(poisoned_url)));
  CHECK(ask("alerts.list").at("alerts").empty());
}

TEST_CASE_FIXTURE(Fleet, "a redirect to the source counts before a recall, during it and after it") {
  auto worker = connect("redirected", "worker");
  std::promise<void> recalled;
  std::atomic<int> followed = 0;
  const std::jthread serving([&](const std::stop_token& stop) {
    worker.serve(
        "browse",
        [&](const Command& command) {
          if (!worker.may_follow(command, poisoned_url)) return "refused";
          if (++followed == 2) recalled.get_future().wait_for(patience);
          return "followed";
        },
        stop);
  });
  auto early = connect("early", "scout");
  auto running = connect("running", "scout");
  early.call("browse", url("https://short.example/1"));
  PendingCall under_way(running, "browse", url("https://short.example/2"));
  eventually([&] { return followed == 2; });

  const auto radius = recall({{"source", poisoned_url}});
  recalled.set_value();
  CHECK(is_exposed("early", radius));
  CHECK(has_item(under_way.get().taint, radius["tag"]));
  CHECK_EQ(scout.call("browse", url("https://short.example/3")).payload, "refused");
}

}  // namespace
}  // namespace sealbus::test
