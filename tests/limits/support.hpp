#pragma once

#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "bus/raw.hpp"

namespace sealbus::test {

inline constexpr std::string_view limited_roles = R"(
roles.other = {publish = ["news.>"], subscribe = ["news.>"], tools.work = {}, opens_sessions = true}
roles.worker = {executes = ["work"]}
roles.boss = {approves = ["pay"]}
tools.work = {taints = []}
tools.pay = {taints = [], approval = true}
tools.secret = {taints = ["web"], sensitive = true}
[roles.hog]
publish = ["news.>"]
subscribe = ["news.>"]
opens_sessions = true
tools = {work = {}, pay = {}}
[roles.hog.limits]
)";

/// A bus on which the role `hog` has these limits, and the role `other` the defaults.
struct Limited : Bus {
  explicit Limited(std::string_view hog_limits, std::string_view settings = "")
      : Bus(std::string(settings) + "\n" + std::string(limited_roles) + std::string(hog_limits)) {}

  /// How many denials of the hog the audit trail knows of, stored or counted.
  std::size_t denials(std::string_view code) {
    std::size_t total = 0;
    // A page ends early on a slow machine.
    for (auto request = nlohmann::json::object();;) {
      const auto page = ask("audit.list", request);
      for (const auto& row : page.at("rows"))
        total += row.value("code", "") == code ? 1 + row.value("unrecorded", 0) : 0;
      if (page.at("next") == page.at("end")) return total;
      request["from"] = page.at("next");
    }
  }

  Client other = connect("other");
};

/// What a broker said to a tree.
struct Outcome {
  Id first_id;
  /// For each message, the code of its denial or "".
  Names codes;
};

/// A raw client that has said Hello and keeps its own counter.
struct Hog : RawClient {
  explicit Hog(Bus& bus, const std::string& name = "hog") : RawClient(bus.add(name, "hog")) {
    REQUIRE(hello() == "Welcome");
  }

  std::string frame_of(const std::vector<wire::Draft>& drafts, std::string_view payload = "{}") {
    wire::Builder builder;
    wire::BatchBuilder tree(stream, counter);
    for (const auto& draft : drafts)
      tree.add(wire::write_header(builder, draft), "sixteen of salt.", payload);
    counter += drafts.size();
    return signed_frame(tree);
  }

  Outcome offer(const std::string& frame) {
    Outcome outcome{submit(frame)};
    const auto answer = last_frame();
    const auto& receipts = *flatbuffers::GetRoot<fb::Response>(answer.data())->body_as_Receipts();
    for (const auto stamp : *receipts.stamp_of())
      outcome.codes.push_back(wire::unpack(receipts.stamps()->Get(stamp)->denial()).code);
    return outcome;
  }
  Outcome offer(const std::vector<wire::Draft>& drafts) { return offer(frame_of(drafts)); }

  std::uint64_t counter = 0;
};

inline wire::Draft command_to(std::string_view tool) {
  return {.type = Type::system_command, .subject = tool, .deadline = wall_clock() + 1h};
}

}  // namespace sealbus::test
