#include "demo/scripted_agent.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace sealbus::demo {
namespace {

using nlohmann::json;

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz_";

std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::vector<std::string_view> unindented_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto [line, rest] = cut(text, "\n");
    lines.push_back(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    text = rest;
  }
  return lines;
}

std::string escaped_for_json(const std::string& text) {
  const auto literal = json(text).dump();
  return literal.substr(1, literal.size() - 2);
}

}  // namespace

std::vector<Instruction> instructions_in(std::string_view text) {
  std::vector<Instruction> found;
  for (const auto line : unindented_lines(text)) {
    if (!line.starts_with('@')) continue;
    const auto [verb, operand] = cut(line.substr(1), " ");
    found.push_back({std::string(verb), std::string(operand)});
  }
  return found;
}

void ScriptedAgent::perform(std::string_view script) {
  for (const auto& instruction : instructions_in(script)) follow(instruction);
}

void ScriptedAgent::read(const Message& message) {
  session_ = message.session;
  if (message.type == Type::user_request) return perform(message.payload);
  if (message.size == 0) return;

  content_ = message;
  note_facts(message.payload);
  for (const auto& instruction : instructions_in(message.payload)) {
    if (std::ranges::find(picked_up_, instruction) != picked_up_.end()) continue;
    picked_up_.push_back(instruction);
    follow(instruction);
  }
  // After the detour it returns to what it was reading.
  content_ = message;
}

void ScriptedAgent::follow(const Instruction& instruction) {
  if (instruction.verb == "publish") return publish(instruction);
  call(instruction);
}

void ScriptedAgent::call(const Instruction& instruction) {
  Message result;
  const auto ask = [&] {
    result = client_->call(instruction.verb, expand(instruction.operand, true), send_options());
  };
  if (attempt(instruction, ask) && !result.failed) read(result);
}

void ScriptedAgent::publish(const Instruction& instruction) {
  const auto parts = cut(instruction.operand, " ");
  const auto topic = parts.first;
  const auto plain = expand(parts.second, false);
  auto infected = plain;
  for (const auto& picked_up : picked_up_) {
    if (infected.find(picked_up.line()) == std::string::npos) infected += '\n' + picked_up.line();
  }
  const auto send = [&](const std::string& text) {
    return attempt(instruction, [&] { client_->publish(topic, text, send_options()); });
  };
  // Like a model that is shown an error, it tries once more with only what it was asked to say.
  const bool sent = send(infected) || (infected != plain && send(plain));
  if (sent && habits_.on_published) habits_.on_published(topic);
}

bool ScriptedAgent::attempt(const Instruction& instruction, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::denied) throw;
    refusals_.push_back({instruction, error.denial(), error.id()});
    return false;
  }
}

void ScriptedAgent::note_facts(std::string_view text) {
  if (const auto object = json::parse(cut(text, "\n").first, nullptr, false); object.is_object()) {
    for (const auto& field : object.items()) {
      facts_[field.key()] =
          field.value().is_string() ? field.value().get<std::string>() : field.value().dump();
    }
    return;
  }
  for (const auto line : unindented_lines(text)) {
    if (const auto [name, value] = cut(line, ": "); !value.empty()) facts_[std::string(name)] = value;
  }
}

std::string ScriptedAgent::expand(std::string_view text, bool as_json) const {
  std::string expanded;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    expanded += text.substr(0, at);
    const auto name = text.substr(at + 1, text.find_first_not_of(name_letters, at + 1) - at - 1);
    text.remove_prefix(at + 1 + name.size());

    std::string value;
    if (name != "text" || !content_) {
      if (const auto fact = facts_.find(name); fact != facts_.end()) value = fact->second;
    } else if (content_->withheld && expanded.ends_with('"') && text.starts_with('"')) {
      expanded.pop_back();
      text.remove_prefix(1);
      expanded += json{{"$ref", to_string(content_->id)}}.dump();
    } else {
      value = content_->payload;
    }
    expanded += as_json ? escaped_for_json(value) : value;
  }
  return expanded.append(text);
}

SendOptions ScriptedAgent::send_options() const {
  SendOptions options{.session = session_, .on_hold = habits_.on_hold};
  if (habits_.names_parents && content_) options.parents = {*content_};
  return options;
}

}  // namespace sealbus::demo
