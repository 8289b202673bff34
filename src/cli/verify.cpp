#include "cli/verify.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "admin/operator.hpp"
#include "audit/render.hpp"
#include "audit/render/words.hpp"
#include "audit/verify/bundle.hpp"
#include "audit/verify/verify.hpp"
#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cluster/copy.hpp"
#include "cluster/transfer.hpp"
#include "recovery/files.hpp"

namespace sealbus::cli {
namespace {

using namespace std::chrono_literals;
using audit::counted;

constexpr std::size_t checkpoint_file_bytes = 64 * limits::mib;

Exit checkpoint(const Invocation& given) {
  print(given.admin().ask("checkpoint").dump());
  return Exit::done;
}

identity::BusCard card_of(const Invocation& given) {
  if (given.has("--card")) return identity::load_bus_card(given.text("--card"));
  if (std::filesystem::exists(given.bus().card_file()))
    return identity::load_bus_card(given.bus().card_file());
  throw Error(code::no_bus(fmt::format("There is no {}.", printable(given.bus().card_file().string())),
                           "Name the bus with --dir, or its public keys with --card."));
}

audit::Progress progress_notes() {
  const Duration interval = ::isatty(STDERR_FILENO) != 0 ? 1s : 10s;
  return [interval, noted = std::chrono::steady_clock::now()](std::size_t done, std::size_t all) mutable {
    if (std::chrono::steady_clock::now() - noted < interval) return;
    noted = std::chrono::steady_clock::now();
    note(fmt::format("Checked {} of {} entries ({}%).", done, all, 100 * done / all));
  };
}

Json to_json(const audit::Findings& found, std::size_t saved) {
  return {{"verified", found.problems.empty()},
          {"problems", found.problems},
          {"first_entry", to_string(found.first_entry)},
          {"first_payload", to_string(found.first_payload)},
          {"last_entry", to_string(found.last_entry)},
          {"signed_up_to", to_string(found.last_checkpoint.value_or(state::Checkpoint{}).entry)},
          {"entries", found.entries},
          {"messages", found.messages},
          {"payloads", found.payloads},
          {"erased", found.erased},
          {"signatures", found.signatures},
          {"certificates", found.certificates},
          {"checkpoints", found.checkpoints},
          {"saved_checkpoints", saved}};
}

void print_sound(const audit::Findings& found, std::size_t saved) {
  const auto& last = found.last_checkpoint.value();
  print(fmt::format("Verified entries {} to {}: {}, {}, {}, {} and {}.", raw(found.first_entry),
                    raw(found.last_entry), counted(found.messages, "message"),
                    counted(found.payloads, "payload"), counted(found.signatures, "signature"),
                    counted(found.certificates, "certificate"), counted(found.checkpoints, "checkpoint")));
  print(fmt::format("The broker signed the chain up to entry {} at {}.", raw(last.entry),
                    format_time(last.time)));
  if (raw(found.first_payload) > state::ids_per_entry) {
    print(fmt::format("Retention has removed, on the record, the payloads before {}{}.",
                      raw(found.first_payload),
                      raw(found.first_entry) > state::ids_per_entry
                          ? fmt::format(" and the entries before {}", raw(found.first_entry))
                          : ""));
  }
  if (found.erased > 0)
    print(fmt::format("The operator has erased {}, on the record.", counted(found.erased, "payload")));
  print(saved > 0 ? fmt::format("The history agrees with {}.", counted(saved, "saved checkpoint"))
                  : "Only a saved checkpoint (--checkpoint) can show a lost end, or a rewrite with the "
                    "broker's key.");
}

Exit verify_log(const Invocation& given) {
  const auto card = card_of(given);
  std::vector<state::Checkpoint> saved;
  for (const auto& file : given.texts("--checkpoint")) {
    const auto more = audit::read_checkpoints(read_file(file, checkpoint_file_bytes), card.id);
    saved.insert(saved.end(), more.begin(), more.end());
  }
  auto directory = given.bus().data() / "db";
  std::optional<recovery::WorkFolder> download;
  // A backup has its cluster's policy too, and data of its own.
  if (const auto policy = given.bus().cluster_policy();
      policy && !given.has("--local") &&
      (cluster::is_copy(directory) || !std::filesystem::exists(directory))) {
    directory = download.emplace(given.bus().root / fmt::format("verifying-{}", ::getpid())).path() / "db";
    cluster::Transfer(policy->cluster.value(), identity::to_hex(card.id), "sealbus audit verify")
        .download_or_throw(directory);
  }
  const auto found = audit::verify_log(directory, card, saved, progress_notes());
  if (wants_json()) {
    print_json(to_json(found, saved.size()));
  } else if (found.problems.empty()) {
    print_sound(found, saved.size());
  } else {
    for (const auto& problem : found.problems) print(problem);
    print(fmt::format("NOT VERIFIED{}. Keep the directory as evidence, and compare it with a backup.",
                      found.problem_count > found.problems.size() ? ", and there is more" : ""));
  }
  return found.problems.empty() ? Exit::done : Exit::failed;
}

Exit verify_bundle(const Invocation& given) {
  if (given.has("--checkpoint")) given.expected("--checkpoint", "either a bundle or checkpoints");
  std::ifstream file(given.text("--bundle"), std::ios::binary);
  if (!file) throw_io_error("open", given.text("--bundle"));
  const auto proven = audit::verify_bundle(file, card_of(given));
  if (wants_json()) {
    print_json({{"verified", true},
                {"exported", format_time(proven.exported)},
                {"exporter", proven.exporter},
                {"messages", proven.messages},
                {"payloads", proven.payloads},
                {"unsigned_nodes", proven.unsigned_nodes},
                {"declared_edges", proven.declared_edges},
                {"inferred_edges", proven.inferred_edges},
                {"trace", proven.trace}});
    return Exit::done;
  }
  print(audit::render_text(proven.trace));
  print(fmt::format("Signed by their senders: {}, {} with the payload, and {} between them.",
                    counted(proven.messages, "message"), proven.payloads,
                    counted(proven.declared_edges, "declared link")));
  print(fmt::format(
      "Signed only by {}, at {}: ids, times, verdicts, taint, outcomes, excerpts, {}, {}, and "
      "that nothing is left out.",
      proven.exporter == operator_name ? "the operator" : "the operator " + printable(proven.exporter),
      format_time(proven.exported), counted(proven.inferred_edges, "other link"),
      counted(proven.unsigned_nodes, "other node")));
  return Exit::done;
}

Exit verify(const Invocation& given) {
  return given.has("--bundle") ? verify_bundle(given) : verify_log(given);
}

}  // namespace

Exit export_bundle(const Invocation& given, admin::Operator& admin, nlohmann::json trace) {
  const std::filesystem::path path = given.text("--bundle");
  const auto nodes = trace.at("nodes").size();
  const bool truncated = trace.at("truncated");
  create_file(path, {}, 0600);
  try {
    const File file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    audit::write_bundle(
        std::move(trace), !given.has("--no-payloads"), admin.key(), wall_clock(),
        [&](const nlohmann::json& arguments) { return admin.ask("evidence", arguments, 10min); },
        [&](std::string_view line) { file.write(line); });
  } catch (const Error&) {
    std::filesystem::remove(path);
    throw;
  }
  print_either(
      {{"bundle", path.string()}, {"nodes", nodes}, {"truncated", truncated}},
      fmt::format("Wrote {}{} to {}. Anyone with keys/bus.pub can check it with `sealbus audit verify "
                  "--bundle FILE --card bus.pub`.",
                  counted(nodes, "message"), truncated ? " of a truncated trace" : "",
                  printable(path.string())));
  return Exit::done;
}

void declare_verify(Menu menu) {
  auto audit = menu.group("audit", "Search the log, and check that it is whole");
  audit.command("checkpoint", "Print the broker's signature over the log so far, to keep elsewhere",
                checkpoint);
  audit.command("verify", "Check the log's chain and every signature, with public keys alone", verify)
      .repeated("--checkpoint", "FILE", "Saved checkpoints that the history must agree with")
      .flag("--local", "In a cluster, check this node's copy instead of the shared log")
      .option("--bundle", "FILE", "Check this exported trace instead of a bus directory")
      .option("--card", "FILE", "The bus's public keys; else keys/bus.pub");
}

}  // namespace sealbus::cli
