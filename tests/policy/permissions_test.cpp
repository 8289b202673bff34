#include "policy/permissions.hpp"

#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

TEST_CASE("a role says, hears, executes and approves only what it lists") {
  const auto policy = loaded(research_toml() + "[roles.wide]\npublish = ['>']\nsubscribe = ['>']");
  const auto role = [&](const char* name) -> const Role& { return policy->roles.at(name); };
  const std::vector<std::pair<std::optional<Denial>, std::string>> cases = {
      {check_type(role("frontend"), Type::user_request), ""},
      {check_type(role("frontend"), Type::agent_result), "type_not_granted"},
      {check_type(role("fetcher"), Type::user_request), "type_not_granted"},
      {check_publish(role("fetcher"), "docs.a.b"), ""},
      {check_publish(role("fetcher"), "docs"), "topic_not_granted"},
      {check_publish(role("wide"), "sealbus.holds.browse"), "topic_not_granted"},
      {check_subscribe(role("analyst"), "docs.*"), ""},
      {check_subscribe(role("analyst"), ">"), "topic_not_granted"},
      {check_subscribe(role("reviewer"), "sealbus.holds.>"), ""},
      {check_subscribe(role("reviewer"), "sealbus.>"), "topic_not_granted"},
      {check_subscribe(role("wide"), "sealbus.holds.>"), "topic_not_granted"},
      {check_execute(role("worker"), "browse"), ""},
      {check_execute(role("fetcher"), "browse"), "not_executor"},
      {check_approve(role("reviewer"), "browse"), ""},
      {check_approve(role("reviewer"), "read_file"), "not_approver"},
      {check_grant(*policy, role("fetcher"), "browse"), ""},
  };
  for (std::size_t row = 0; row < cases.size(); ++row) {
    CAPTURE(row);
    CHECK(cases[row].first.value_or(Denial{}).code == cases[row].second);
  }
}

TEST_CASE("a declassified payload has one spelling for each meaning") {
  const auto policy = loaded(R"(
    [roles.r]
    publish = ["verdict", "notes.*"]
    declassify.tags = ["web"]
    declassify.fields = {risk.one_of = ["low"], ok.type = "boolean", n = {type = "integer", min = 0, max = 3}})");
  const Role& role = *policy->role("r");
  CHECK(declassifies(role, "verdict"));
  CHECK_FALSE(declassifies(role, "notes.a"));
  CHECK_FALSE(check_closed(role, R"({"n":0,"ok":true,"risk":"low"})"));
  for (const std::string end : {"\n", "\r\n"}) {
    CHECK(has(check_closed(role, R"({"n":0,"ok":true,"risk":"low"})" + end).value().reason, "line break"));
  }
  for (const std::string payload :
       {R"({"ok":true,"n":0,"risk":"low"})", R"({"n":0, "ok":true,"risk":"low"})",
        R"({"n":-0,"ok":true,"risk":"low"})", R"({"n":0,"ok":true,"risk":"l\u006fw"})",
        R"({"n":4,"ok":true,"risk":"low"})", R"({"n":0,"ok":true})",
        R"({"n":0,"ok":true,"risk":"low","z":1})", R"({"n":0,"ok":true,"risk":{"$ref":"7"}})", "low"}) {
    CAPTURE(payload);
    CHECK(check_closed(role, payload).value_or(Denial{}).code == "not_closed");
  }
}

}  // namespace
}  // namespace sealbus::policy::testing
