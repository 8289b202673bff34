#include "cluster/transfer.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "cluster/copy.hpp"
#include "cluster/rewriter.hpp"

namespace sealbus::cluster {
namespace {

constexpr Duration transfer_patience = std::chrono::seconds(20);

[[noreturn]] void refuse_running(std::string_view leader) {
  throw Error(code::bus_in_use(fmt::format("The cluster is being led by {}.", printable(leader)),
                               "Stop all of its brokers first. Nothing has been changed."));
}

}  // namespace

Transfer::Transfer(const policy::Cluster& settings, const std::string& bus, const std::string& purpose)
    : log_(Seat::take(settings, bus, purpose), transfer_patience) {
  log_.prepare();
}

void Transfer::require_stopped() {
  const auto outlook = log_.check_in({}, false);
  log_.check_out();
  if (outlook.is_led) refuse_running(outlook.leader_name);
}

bool Transfer::download(const std::filesystem::path& directory) {
  Copy copy(directory, log_.seat().bus);
  do {
    downloaded_ = log_.check_in(copy.position(), false);
    if (!downloaded_.has_position) log_.session().fail("it was rewound while it was being read");
  } while (!copy.advance(log_, downloaded_));
  log_.check_out();
  copy.close();
  if (downloaded_.head == 0) {
    copy.discard();
  } else {
    make_independent(directory);
  }
  return downloaded_.head > 0;
}

void Transfer::download_or_throw(const std::filesystem::path& directory) {
  if (download(directory)) return;
  throw Error(
      code::not_found("The cluster's database has no log of this bus.",
                      "For the data of a broker that ran alone, remove [cluster] from sealbus.toml first."));
}

void Transfer::upload(const std::filesystem::path& directory) {
  const auto term = log_.acquire(downloaded_, transfer_patience);
  if (!term) refuse_running("a broker that has started meanwhile");
  Rewriter rewriter(log_, *term, [&] { log_.renew(*term, transfer_patience); });
  const auto head = rewriter.replace(*store::Database(directory).snapshot(), downloaded_.head);
  rewriter.tidy();
  log_.renew(*term, {});
  make_copy(directory, log_.seat().bus, {term->id, head, head});
}

}  // namespace sealbus::cluster
