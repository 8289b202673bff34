#include "simulation/history.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "wire/batch.hpp"

namespace sealbus::simulation {
namespace {

using wire::view;

std::string list_of(const flatbuffers::Vector<const fb::Run*>* runs) {
  std::vector<std::uint64_t> ids;
  for (const auto& run : view(runs)) {
    for (auto id = run.first(); id < run.end(); ++id) ids.push_back(id);
  }
  return fmt::format("[{}]", fmt::join(ids, " "));
}

std::string line_of(const wire::Header& header) {
  auto text = fmt::format("{} {}", to_string(header.type()), header.subject());
  for (const auto& parent : header.parents()) text += fmt::format(" after {}", parent.id());
  for (const auto& attached : header.attachments()) text += fmt::format(" with {}", attached.id());
  return header.session() == Id::none ? text : fmt::format("{} in {}", text, raw(header.session()));
}

std::string line_of(const fb::Published& tree) {
  auto text = fmt::format("by {}, key {:x}", view(tree.seal()->sender()), tree.seal()->key());
  for (std::size_t leaf = 0; leaf < tree.seal()->count(); ++leaf) {
    const auto& ruling = *tree.rulings()->Get(tree.ruling_of()->Get(leaf));
    text += fmt::format(
        " | {}: {} {} taint [{}] carries [{}]", line_of(wire::Header(wire::Column(*tree.headers())[leaf])),
        fb::EnumNameVerdict(ruling.verdict()), wire::unpack(ruling.why()).code,
        fmt::join(wire::unpack(ruling.taint()), " "), fmt::join(wire::unpack(ruling.carried()), " "));
  }
  return text;
}

std::string details_of(const fb::Entry& entry) {
  if (const auto* tree = entry.event_as_Published()) return line_of(*tree);
  if (const auto* handed = entry.event_as_Handed()) {
    return fmt::format("to {}: {}, withheld {}, queue {}", view(handed->agent()), list_of(handed->read()),
                       list_of(handed->withheld()), handed->queue());
  }
  if (const auto* sent = entry.event_as_Dispatched())
    return fmt::format("{} to {}", sent->command(), view(sent->executor()));
  if (const auto* requeued = entry.event_as_Requeued()) return std::to_string(requeued->command());
  if (const auto* refused = entry.event_as_Refused())
    return fmt::format("{}: {}", view(refused->agent()), view(refused->denial()->code()));
  if (const auto* tagged = entry.event_as_Tagged())
    return fmt::format("{}, carried {}, by {}", list_of(tagged->messages()), list_of(tagged->carried()),
                       tagged->by());
  if (const auto* expired = entry.event_as_Expired())
    return fmt::format("payloads before {}, entries before {}", expired->payloads_before(),
                       expired->entries_before());
  if (const auto* lapsed = entry.event_as_Lapsed())
    return fmt::format("{}, queue {}", list_of(lapsed->messages()), lapsed->queue());
  if (const auto* parked = entry.event_as_Parked())
    return fmt::format("{}, queue {}", list_of(parked->messages()), parked->queue());
  return "";
}

}  // namespace

std::string describe(const fb::Request& request) {
  if (const auto* hello = request.body_as_Hello()) return fmt::format("Hello, stream {}", hello->stream());
  if (const auto* feed = request.body_as_Subscribe()) {
    return fmt::format("Subscribe {} to {}{}, holding {}", feed->feed(), view(feed->pattern()),
                       view(feed->tool()), list_of(feed->held()));
  }
  if (const auto* flow = request.body_as_Flow())
    return fmt::format("Flow {}, done {}, failed {}", flow->feed(), list_of(flow->done()),
                       list_of(flow->failed()));
  if (const auto* await = request.body_as_Await()) return fmt::format("Await {}", await->call());
  const auto* batch = request.body_as_Batch();
  if (batch == nullptr || wire::check_batch(*batch)) return fb::EnumNameRequestBody(request.body_type());
  auto text = fmt::format("Batch from counter {}", batch->seal()->first_counter());
  for (std::size_t leaf = 0; leaf < batch->headers()->ends()->size(); ++leaf) {
    text += fmt::format(" | {} {}", line_of(wire::Header(wire::Column(*batch->headers())[leaf])),
                        printable(wire::payload_of(wire::Column(*batch->bodies())[leaf]).substr(0, 60)));
  }
  return text;
}

std::string describe(const fb::Response& response) {
  if (const auto* receipts = response.body_as_Receipts())
    return fmt::format("Receipts from {}", receipts->first_id());
  if (const auto* reply = response.body_as_Reply()) return fmt::format("Reply to {}", reply->call());
  if (const auto* refusal = response.body_as_Refusal())
    return fmt::format("Refusal {}, feed {}", view(refusal->denial()->code()), refusal->feed());
  std::string text = fb::EnumNameResponseBody(response.body_type());
  if (const auto* delivery = response.body_as_Delivery()) {
    text += fmt::format(" on feed {}:", delivery->feed());
    for (const auto* parcel : *delivery->goods()->messages()->parcels()) {
      for (const auto leaf : *parcel->leaves()) text += fmt::format(" {}", parcel->first_id() + leaf);
    }
  }
  return text;
}

std::string describe(const fb::Entry& entry) {
  return fmt::format("{} {}", fb::EnumNameEvent(entry.event_type()), details_of(entry));
}

}  // namespace sealbus::simulation
