#include "client/verified.hpp"

#include <algorithm>

namespace sealbus::client {
namespace {

Message read_reference(const Entry& entry) {
  const auto& reference = *entry.reference;
  return {{entry.id, entry.digest, Id{reference.session()}},
          std::string(wire::view(reference.sender())),
          static_cast<Type>(reference.type()),
          time_at(reference.time()),
          wire::unpack(reference.taint()),
          reference.size(),
          reference.expects_reply(),
          reference.failed(),
          /*withheld=*/true};
}

/// Its attachments are left as bare references.
Message read_envelope(const Entry& entry) {
  const auto& parcel = *entry.parcel;
  const auto& stamp = *parcel.stamps()->Get(parcel.stamp_of()->Get(entry.index));
  const wire::Header header(entry.header);
  const auto payload = wire::payload_of(wire::Column(*parcel.batch()->bodies())[entry.index]);
  // The broker records where a tool's result came from. Any other source is the sender's word alone.
  const bool has_recorded_source = header.type() == Type::tool_result && stamp.source() != nullptr;

  Message message{{entry.id, entry.digest, header.session(), std::string(header.traceparent())},
                  std::string(wire::view(parcel.batch()->seal()->sender())),
                  header.type(),
                  time_at(parcel.time()),
                  wire::unpack(stamp.taint()),
                  payload.size(),
                  header.expects_reply(),
                  header.failed(),
                  /*withheld=*/false,
                  header.has_topic() ? std::string(header.subject()) : std::string(),
                  header.has_topic() ? std::string() : std::string(header.subject()),
                  std::vector<Id>(header.parents().size()),
                  std::vector<Message>(header.attachments().size()),
                  std::string(has_recorded_source ? wire::view(stamp.source()) : header.source()),
                  header.deadline() != identity::never ? std::optional(header.deadline()) : std::nullopt,
                  std::string(payload),
                  std::string(header.media_type()),
                  std::string(header.reason())};
  std::ranges::transform(header.parents(), message.parents.begin(),
                         [](const fb::Binding& parent) { return Id{parent.id()}; });
  auto bare = message.attachments.begin();
  for (const auto& binding : header.attachments()) {
    bare->id = Id{binding.id()};
    bare->digest = wire::digest_of(binding.digest());
    (bare++)->withheld = true;
  }
  return message;
}

Message read(const Entry& entry) {
  return entry.reference != nullptr ? read_reference(entry) : read_envelope(entry);
}

const Entry* find(const std::vector<Entry>& entries, Id id) {
  const auto found = std::ranges::lower_bound(entries, id, {}, &Entry::id);
  return found != entries.end() && found->id == id ? &*found : nullptr;
}

}  // namespace

Message Verified::message(const Entry& entry) const {
  auto message = read(entry);
  for (auto& attached : message.attachments) attached = read(*find(attachments, attached.id));
  return message;
}

const Entry* Verified::attachment(const fb::Binding& binding) const {
  const auto* found = find(attachments, Id{binding.id()});
  return found != nullptr && found->digest == wire::digest_of(binding.digest()) ? found : nullptr;
}

}  // namespace sealbus::client
