#include "cli/shell.hpp"

#include <fstream>

#include "base/text.hpp"

namespace sealbus::test {

Shell::Shell(std::string_view policy) {
  if (!policy.empty()) write_policy(policy);
  run({"init", "--listen", endpoint_});
}

void Shell::serve(const Names& agents) {
  broker_ = start({"serve"}, "Listening on " + endpoint_);
  for (const auto& name : agents) run({"agent", "add", name, "--role", name});
}

Finished Shell::stop_broker() { return broker_->stop(SIGTERM); }

Running Shell::start(Names words, std::string_view ready, Launch launch) const {
  words.insert(words.begin(), sealbus_program);
  if (launch.directory.empty()) launch.directory = path();
  auto process = std::make_unique<Process>(std::move(words), launch);
  if (!ready.empty()) process->await_line(ready);
  return process;
}

Finished Shell::run(const Names& words, int status, const Launch& launch) const {
  auto finished = start(words, {}, launch)->wait();
  if (finished.status == status) return finished;
  throw std::runtime_error(json(words).dump() + " exited with " + std::to_string(finished.status) + ":\n" +
                           finished.out.substr(0, 2000) + finished.err);
}

std::vector<json> Shell::objects(Names words, int status, const Launch& launch) const {
  words.insert(words.begin(), "--json");
  std::vector<json> objects;
  for (const auto& line : lines_of(run(words, status, launch).out)) objects.push_back(json::parse(line));
  return objects;
}

json Shell::object(const Names& words, int status, const Launch& launch) const {
  const auto all = objects(words, status, launch);
  if (all.size() != 1) throw std::runtime_error("expected one object, not " + json(all).dump());
  return all.front();
}

void Shell::write(const std::string& name, std::string_view content) const {
  std::ofstream(path() / name) << content;
}

void Shell::write_policy(std::string_view policy) const {
  write("sealbus.toml", "broker.listen = '" + endpoint_ + "'\n" + std::string(policy));
}

std::string Shell::read(const std::string& name) const { return read_file(path() / name, SIZE_MAX); }

void check_fields(const json& object, std::string_view expected) {
  const auto fields = json::parse(expected);
  for (const auto& field : fields.items()) {
    INFO(field.key(), " of ", object.dump());
    CHECK_EQ(object.value(field.key(), json("(absent)")).dump(), field.value().dump());
  }
}

void check_says(const std::string& text, std::string_view part) {
  INFO("\"", std::string(part), "\" in: ", text);
  CHECK(text.find(part) != std::string::npos);
}

Names payloads(const std::vector<json>& messages) {
  Names texts;
  for (const auto& message : messages) texts.push_back(message.at("payload"));
  return texts;
}

}  // namespace sealbus::test
