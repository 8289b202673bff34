#include "base/ids.hpp"
#include "support.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
roles.fetcher = {publish = [">"], subscribe = ["ask"], taints = ["web"]}
roles.reader = {subscribe = [">"], tools.load = {}}
roles.reviewer.approves = ["mail"]
roles.shielded = {approves = ["mail"], withhold = ["web"]}
roles.worker = {memory = "message", executes = ["mail", "save", "load", "fetch"]}
[roles.planner]
subscribe = [">"]
publish = [">"]
withhold = ["web"]
opens_sessions = true
tools = {mail = {}, save = {}, load = {}, fetch = {}}
[roles.screener]
subscribe = ["docs.>"]
publish = ["verdict", "notes.>"]
declassify = {tags = ["web", "external"], fields = {relevant.type = "boolean", risk.one_of = ["low", "high"]}}
[tools]
load = {taints = [], store = "files", store_key = "name", args.name = {}}
save = {taints = [], store = "files", store_key = "name", args.name = {}, args.text.accepts = ["web", "external"]}
fetch = {taints = [], source_arg = "url", args.url = {domains = ["*.test"], accepts = ["web", "external"]}}
[tools.mail]
taints = []
approval_tags = ["internal"]
args.to.type = "string"
args.body = {max_length = 99, accepts = ["web", "external"]}
)";

// Every text that the fetcher chooses has this in it.
const std::string secret = "xyzzy";
const std::string page_text = "https://xyzzy.test/";
const Names web = {"external", "web"};

struct Fixture {
  Bus bus{policy};
  Client fetcher = bus.connect("fetcher");
  Client planner = bus.connect("planner");
  Subscription inbox = planner.subscribe("docs.>");

  Message fetch(const std::string& text = page_text, Names tags = {}) {
    fetcher.publish("docs.xyzzy", text,
                    {.attachments = {fetcher.publish("aside", secret)},
                     .tags = std::move(tags),
                     .source = "https://xyzzy.test/"});
    return bare(take(inbox));
  }

  static Message bare(Message message) {
    CHECK(message.withheld);
    CHECK(message.topic + message.tool + message.source + message.traceparent + message.payload == "");
    CHECK(message.parents.empty());
    CHECK(message.attachments.empty());
    return message;
  }

  static std::string code_of(const std::function<void()>& action) {
    const auto error = error_of(action);
    CHECK_FALSE(has(error.what() + error.denial().rule, secret));
    return error.code();
  }

  Names planner_taint() { return planner.publish("probe", "").taint; }
};

std::string mail(const std::string& body, const std::string& to = "ann") {
  return object({{"to", to}, {"body", body}});
}

TEST_CASE_FIXTURE(Fixture, "a holder passes text that it never sees, and stays clean") {
  const Tool mailer(bus, "mail");
  const Tool fetching(bus, "fetch", [](const Command& command) -> std::string {
    throw std::runtime_error("cannot fetch " + command.arguments);
  });
  const auto page = fetch();
  CHECK(page.taint == web);
  CHECK(page.size == page_text.size());
  CHECK(planner.lookup(page.id).digest == page.digest);
  CHECK_FALSE(has(planner.control("lookup", object({{"id", to_string(page.id)}})), secret));

  const SendOptions keyed{.idempotency_key = "k"};
  CHECK(bare(planner.call("mail", mail(ref_to(page)), keyed)).taint == web);
  bare(planner.call("mail", mail(ref_to(page)), keyed));
  CHECK(mailer.ran().at(0).arguments == mail(page_text));
  CHECK(mailer.ran().at(0).attachments.at(0).sender == "fetcher");
  CHECK(bare(planner.call("fetch", object({{"url", ref_to(page)}}))).failed);

  bus.restart();
  auto replay = planner.subscribe("docs.>", {.from = from_start});
  bare(take(replay));
  auto questions = fetcher.subscribe("ask");
  const std::jthread responder([&] { fetcher.reply(take(questions), secret); });
  bare(planner.request("ask", "what does it say?"));
  CHECK(planner_taint() == clean);
}

TEST_CASE_FIXTURE(Fixture, "denials and notices about a reference say nothing of its text") {
  const auto page = fetch();
  const auto mailing = [&](const std::string& arguments, const SendOptions& options = {}) {
    return code_of([&] { planner.call("mail", arguments, options); });
  };
  CHECK(mailing(mail("hi", ref_to(page))) == "taint_not_accepted");
  CHECK(mailing(mail("hi"), {.attachments = {page}}) == "taint_not_accepted");
  CHECK(mailing(mail(ref_to(fetch(secret + std::string(99, '.'))))) == "argument_not_allowed");
  CHECK(mailing(mail(ref_to(fetch(secret + "\xff")))) == "bad_reference");
  for (const std::string guess : {"http.*", "ftp.*"}) {
    const Id session = planner.open_session({.scope = "tools.mail.args.body.matches = '" + guess + "'"});
    CHECK(mailing(mail(ref_to(page)), {.session = session}) == "out_of_scope");
  }

  const auto asking = mail(ref_to(fetch(secret, {"internal"})));
  CHECK_FALSE(has(held_call(planner, "mail", asking).what(), secret));
  auto reviewer = bus.connect("reviewer");
  const auto hold = reviewer.holds().at(0);
  CHECK(hold.command.arguments == mail(secret));
  reviewer.reject(hold.command);
  CHECK(mailing(asking) == "approval_rejected");
  CHECK(planner_taint() == clean);
}

TEST_CASE_FIXTURE(Fixture, "a guessed id opens nothing") {
  const Ref unseen = fetcher.publish("private", secret);
  const Ref missing{Id{raw(unseen.id) + 1}, unseen.digest};
  for (const Ref& guess : {unseen, missing}) {
    CHECK(code_of([&] { planner.lookup(guess.id); }) == "unknown_parent");
    CHECK(code_of([&] { planner.publish("out", "", {.attachments = {guess}}); }) == "unknown_parent");
    CHECK(code_of([&] { planner.call("mail", mail(ref_to(guess)), {.parents = {guess}}); }) ==
          "unknown_parent");
  }
}

TEST_CASE_FIXTURE(Fixture, "carried tags reach readers and the store, and never the holder") {
  const auto page = fetch();
  auto reader = bus.connect("reader");
  auto forwarded = reader.subscribe("docs.forwarded");
  const auto receipt = planner.publish("docs.forwarded", "see this", {.attachments = {page}});
  CHECK(receipt.carried == web);
  CHECK(take(forwarded).attachments.at(0).payload == page_text);
  CHECK_FAILS("taint_not_accepted", reader.call("load", object({{"name", "a"}})));

  INFO("nor does its own message open the attachment to it");
  const auto echo = bare(take(inbox));
  CHECK(planner.publish("out", "", {.parents = {echo}}).carried == web);

  const Tool save(bus, "save");
  const Tool load(bus, "load", [](const Command&) { return secret; });
  planner.call("save", object({{"name", "a"}, {"text", ref_to(page)}}));
  CHECK(bare(planner.call("load", object({{"name", "a"}}))).taint == web);
  CHECK(bus.connect("other", "reader").call("load", object({{"name", "a"}})).taint == web);
  CHECK(planner_taint() == clean);
}

TEST_CASE_FIXTURE(Fixture, "a hold's origins show no source whose tags the command has shed") {
  auto screener = bus.connect("screener");
  auto pages = screener.subscribe("docs.>");
  auto verdicts = planner.subscribe("verdict");
  fetch(page_text, {"internal"});
  screener.publish("verdict", R"({"relevant":true,"risk":"low"})", {.parents = {take(pages)}});
  take(verdicts);
  held_call(planner, "mail", mail("hi"));
  for (const auto* approver : {"reviewer", "shielded"}) {
    const auto origin = bus.connect(approver).holds().at(0).origins.at(0);
    CHECK(origin.tag == "internal");
    CHECK(origin.source.empty());
  }
}

TEST_CASE_FIXTURE(Fixture, "a declassifier sheds its tags from closed messages only") {
  auto screener = bus.connect("screener");
  auto pages = screener.subscribe("docs.>");
  auto verdicts = planner.subscribe("verdict");
  fetch();
  const auto page = take(pages);
  const std::string closed = R"({"relevant":true,"risk":"low"})";

  for (const auto* open :
       {"xyzzy", R"({"relevant":true,"risk":"xyzzy"})", R"({"relevant":true,"risk":"low","xyzzy":1})",
        R"({"relevant":true})", R"({"risk":"low","relevant":true})", R"({"relevant":true, "risk":"low"})",
        R"({"relevant":true,"risk":"l\u006fw"})"}) {
    INFO(open);
    CHECK(code_of([&] { screener.publish("verdict", open); }) == "not_closed");
  }
  CHECK_FAILS("not_closed", screener.publish("verdict", closed, {.source = "https://xyzzy.test/"}));
  CHECK_FAILS("not_closed",
              screener.publish("verdict", closed,
                               {.traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"}));

  screener.publish("verdict", closed, {.parents = {page}});
  const auto verdict = take(verdicts);
  CHECK(verdict.payload == closed);
  CHECK(verdict.taint == clean);
  CHECK_FAILS("unknown_parent", planner.lookup(page.attachments.at(0).id));

  screener.publish("verdict", closed, {.attachments = {page}});
  CHECK(bare(take(verdicts)).taint == web);
  CHECK(screener.publish("notes.xyzzy", closed).taint == web);
  CHECK(screener.publish("verdict", closed, {.tags = {"internal"}}).taint == Names{"internal"});
}

}  // namespace
}  // namespace sealbus::test
