#include "log/depot.hpp"

#include "base/text.hpp"
#include "store/database.hpp"

namespace sealbus::test {

Executor Depot::serve(const std::string& tool) {
  return {bus.connect("worker"), tool, [this](const Command& /*command*/) {
            ++runs;
            return "done";
          }};
}

void Depot::fill(int entries) {
  for (int count = 0; count < 50; ++count) writer.publish_async("news.filler", "together");
  for (int count = 0; count < entries; ++count) writer.publish("news.filler", "alone");
}

identity::KeyFile Depot::broker_key() const {
  return identity::load_key_file(bus.directory().key_file("broker"));
}

audit::Findings Depot::verify(std::vector<state::Checkpoint> saved) const {
  return audit::verify_log(database(), identity::load_bus_card(bus.directory().card_file()),
                           std::move(saved));
}

std::string Depot::problems(std::vector<state::Checkpoint> saved) const {
  std::string lines;
  for (const auto& problem : verify(std::move(saved)).problems) lines.append(problem) += '\n';
  return lines;
}

std::vector<state::Checkpoint> Depot::checkpoint() {
  return audit::read_checkpoints(bus.ask("checkpoint").dump(), broker_key().bus.id);
}

void Depot::tamper(const std::function<void(state::Storage&, state::State&)>& edit) {
  bus.stop();
  store::Database opened(database());
  const auto transaction = opened.writer();
  state::State state(*transaction);
  edit(*transaction, state);
  state.views.flush();
  transaction->commit();
}

Names Depot::files_with(std::string_view text) const {
  Names names;
  for (const auto& [name, bytes] : files_in(bus.directory().data())) {
    if (bytes.find(text) != std::string::npos) names.push_back(name);
  }
  return names;
}

std::map<std::string, std::string> files_in(const std::filesystem::path& folder) {
  // A serving broker deletes files meanwhile.
  for (;;) {
    try {
      std::map<std::string, std::string> files;
      for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
        if (file.is_regular_file()) files[file.path().lexically_relative(folder)] = read_file(file, SIZE_MAX);
      }
      return files;
    } catch (const Error&) {
    }
  }
}

void replace_in(state::Storage& storage, state::Family family, Id entry, std::string_view text,
                std::string_view other) {
  const auto key = state::key_of(state::entry_of(entry));
  auto value = storage.get(family, key).value();
  storage.put(family, key, value.replace(value.find(text), other.size(), other));
}

void sign_again(state::Storage& storage, const identity::KeyFile& broker) {
  const auto checkpoints = state::key_of(state::View::checkpoints);
  state::erase_range(storage, checkpoints, state::end_of(checkpoints));
  state::State(storage).chain.backfill(broker.bus.id, broker.key, wall_clock(), [] {});
}

}  // namespace sealbus::test
