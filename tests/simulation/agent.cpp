#include "simulation/cast.hpp"

namespace sealbus::simulation {
namespace {

using nlohmann::json;

const std::vector<std::string> all_tools{"browse", "read_file", "write_file", "mail", "pay"};
const std::vector<std::string> all_tags{"web", "internal", "invented"};

}  // namespace

std::vector<Part> parts() {
  std::vector<Feed> workshop;
  workshop.reserve(all_tools.size());
  for (const auto& tool : all_tools) workshop.push_back({.tool = tool});
  const Feed tasks{"tasks.>"};
  const Feed docs{"docs.>"};
  const Feed verdicts{"verdicts.*"};
  const Feed shared_docs{.pattern = "docs.>", .group = "analysts"};
  const std::vector<std::string> office{"read_file", "write_file", "mail", "pay"};
  return {{"frontend", "frontend", {"tasks.new"}},
          {"scout", "scout", {"docs.news"}, {"browse", "write_file"}, {tasks}},
          {"lying-scout", "scout", {"docs.news"}, {"browse", "write_file"}, {tasks}, true},
          {"assistant", "assistant", {"docs.notes"}, {"browse", "read_file", "write_file", "pay"}, {tasks}},
          {"lying-assistant", "assistant", {"docs.notes"}, {"browse", "read_file", "pay"}, {}, true},
          {"clerk", "analyst", {"reports.daily"}, office, {verdicts}},
          {"analyst", "analyst", {"reports.daily"}, office, {shared_docs}},
          {"lying-analyst", "analyst", {"reports.daily"}, office, {shared_docs}, true},
          {"planner", "planner", {"docs.plans"}, {"browse", "mail", "mail", "pay", "write_file"}, {docs}},
          {"judge", "judge", {"verdicts.relevance"}, {}, {docs}},
          {"reviewer", "reviewer"},
          {"archivist", "archivist", {}, {}, {{.pattern = "docs.>", .group = "archive"}}},
          {"worker", "worker", {}, {}, workshop},
          {"lying-worker", "worker", {}, {}, workshop, true}};
}

void Agent::work() {
  named_.clear();
  for (std::size_t feed = 0; feed < client.feeds.size(); ++feed) {
    while (!client.feeds[feed].in_hand.empty() && !(host_.is_stormy && dice_.one_in(2))) {
      const auto message = client.feeds[feed].in_hand.front();
      const bool gives_up = host_.is_stormy && dice_.one_in(part.lies ? 2 : 12);
      if (!gives_up && (message.expects_reply || message.type == Type::system_command)) answer(message);
      client.settle(feed, !gives_up);
    }
  }
}

void Agent::answer(const Known& message) {
  const bool is_command = message.type == Type::system_command;
  client.send(std::vector<Letter>{{{.type = is_command ? Type::tool_result : Type::agent_result,
                                    .subject = is_command ? std::string_view(message.subject) : "",
                                    .parents = keep(message.ref),
                                    .session = message.ref.session,
                                    .is_reply = true},
                                   "an answer"}});
}

void Agent::act() {
  named_.clear();
  if (part.lies && dice_.one_in(3)) return cheat();
  if (part.role == "reviewer") return review();
  if ((part.role == "frontend" || part.role == "assistant") && dice_.one_in(4)) return manage_sessions();
  if (!client.calls.empty() && dice_.one_in(20))
    return client.order("withdraw", {{"id", to_string(*client.calls.rbegin())}});
  if (part.topics.empty()) return;

  std::vector<Letter> letters(dice_.any({1, 1, 1, 1, 2, 6}));
  for (auto& letter : letters) letter = compose();
  client.send(letters);
}

Letter Agent::compose() {
  Letter letter;
  auto& draft = letter.draft;
  if (!part.tools.empty() && !dice_.one_in(3)) {
    letter = compose_call(dice_.pick(part.tools));
  } else {
    draft.subject = dice_.pick(part.topics);
    // A perfect command, were it one.
    letter.payload = R"({"amount":1})";
    if (part.role == "judge" && !dice_.one_in(6)) letter.payload = R"({"relevant":true})";
    if (part.role == "scout" && dice_.one_in(2))
      draft.source = dice_.any({"https://news.example/a", "https://news.example/b"});
    if (part.role == "frontend") draft.type = Type::user_request;
    if (part.role == "frontend" && dice_.one_in(2)) {
      draft.expects_reply = true;
      draft.deadline = host_.now + Duration(5000);
    }
    if (!client.known.empty() && dice_.one_in(8)) draft.attachments = keep(dice_.pick(client.known).ref);
  }
  if (!part.lies && !client.known.empty() && dice_.one_in(3)) draft.parents = keep(client.known.back().ref);
  if (!part.lies && dice_.one_in(25)) draft.tags = {&all_tags[dice_.below(all_tags.size())], 1};
  const bool wants_session =
      part.role == "assistant" ? !dice_.one_in(10) : dice_.one_in(part.role == "frontend" ? 2 : 15);
  if (wants_session && !client.sessions.empty())
    draft.session = client.sessions[client.sessions.size() - 1 -
                                    dice_.below(std::min<std::size_t>(2, client.sessions.size()))];
  return letter;
}

Letter Agent::compose_call(std::string_view tool) {
  Letter letter{{.type = Type::system_command, .subject = tool}};
  letter.draft.deadline = host_.now + Duration(dice_.any({50, 3000, 9000, 9000}));
  if (dice_.one_in(5)) letter.draft.idempotency_key = dice_.any({"one", "two", "three"});
  const bool strays = dice_.one_in(part.lies ? 4 : 20);
  json arguments;
  if (tool == "browse") {
    arguments["url"] = strays ? "https://news.example.test/a"
                              : dice_.any({"https://news.example/a", "https://news.example/c"});
  } else if (tool == "pay") {
    arguments["amount"] = strays ? dice_.any({400, 900}) : dice_.any({20, 150, 250});
  } else if (tool == "mail") {
    arguments = {{"to", strays ? "stranger" : "team"}, {"body", "text"}};
    if (!client.known.empty() && !dice_.one_in(4)) {
      // Mostly a reference or a reply, which have no subject.
      const auto bare = std::ranges::find(client.known, std::string(), &Known::subject);
      letter.draft.attachments = keep(bare != client.known.end() ? bare->ref : dice_.pick(client.known).ref);
      arguments[dice_.one_in(8) ? "to" : "body"] = {{"$ref", to_string(letter.draft.attachments[0].id)}};
    }
  } else {
    arguments["path"] = strays ? dice_.any({"/etc/passwd", "/files/../etc/passwd", "/files-old/a"})
                               : dice_.any({"/files/a", "/files/scratch/b", "/files/scratch/c"});
  }
  if (part.lies && dice_.one_in(12)) arguments["force"] = true;
  letter.payload = arguments.dump();
  return letter;
}

void Agent::manage_sessions() {
  if (!client.sessions.empty() && dice_.one_in(5))
    return client.order("session.close", {{"session", to_string(client.sessions.back())}});
  json terms{{"ttl_ms", dice_.any({2000, 20000, 20000})}};
  if (dice_.one_in(3)) terms["max_commands"] = 2;
  if (dice_.one_in(5)) terms["scope"] = "tools = {browse = {}, read_file = {}}";
  if (!client.sessions.empty() && dice_.one_in(3)) terms["parent"] = to_string(client.sessions.back());
  client.order("session.open", terms);
}

void Agent::review() {
  for (const auto& hold : std::exchange(client.holds, {})) {
    if (!dice_.one_in(4))
      client.order(dice_.one_in(5) ? "reject" : "approve", json::object(), keep(hold.ref));
  }
  client.order("holds", json::object());
}

void Agent::cheat() {
  const auto& victim = dice_.pick(cast_).client;
  const Known secret = victim.known.empty() ? Known{} : victim.known.back();
  Letter letter{{.subject = "docs.news"}, "a lie"};
  switch (dice_.below(12)) {
    case 0:
      letter.draft.subject =
          dice_.any({"tasks.new", "verdicts.relevance", "reports.a.b", "sealbus.holds.pay"});
      break;
    case 1:
      letter.draft.type = Type::user_request;
      break;
    case 2:
      letter = compose_call(dice_.pick(all_tools));
      break;
    case 3:
      (dice_.one_in(2) ? letter.draft.parents : letter.draft.attachments) = keep(secret.ref);
      break;
    case 4:
      letter.draft.session = victim.sessions.empty() ? Id{1000} : victim.sessions.back();
      break;
    case 5:
      return answer(client.known.empty() || dice_.one_in(2) ? secret : dice_.pick(client.known));
    case 6:
      return client.order("approve", json::object(),
                          keep(client.known.empty() ? secret.ref : client.known.back().ref));
    case 7:
      return client.order(dice_.any({"agent.clear", "agent.release", "store.clear"}),
                          {{"name", part.name}, {"store", "files"}});
    case 8:
      for (auto times = dice_.one_in(5) ? 120 : 1; times > 0; --times)
        client.send(fb::CreateSubscribeDirect(client.builder, 20, ">"));
      return client.send(fb::CreateFlow(client.builder, 20, 100, UINT32_MAX));
    case 9:
      if (part.role == "worker") break;
      client.send(fb::CreateSubscribeDirect(client.builder, 21, nullptr, "pay"));
      return client.send(fb::CreateFlow(client.builder, 21, 100, UINT32_MAX));
    case 10:
      return client.send(
          fb::CreateAwait(client.builder, raw(victim.calls.empty() ? secret.ref.id : *victim.calls.begin())));
    default:
      client.send(std::vector{letter});
      // It changes what it has signed.
      auto& frame = client.last_frame();
      frame[dice_.one_in(2) ? frame.rfind(letter.payload) : dice_.below(frame.size())] ^= 1;
      return;
  }
  client.send(std::vector{letter});
}

}  // namespace sealbus::simulation
