#include "client/flight.hpp"

namespace sealbus::client {
namespace {

const fb::Receipts& table_of(const std::optional<wire::Buffer>& receipts) {
  return *receipts.value().root<fb::Response>().body_as_Receipts();
}

}  // namespace

Id Flight::id(std::size_t index) const {
  const Id first{table_of(receipts).first_id()};
  return first == Id::none ? first : first + index;
}

const fb::Stamp& Flight::stamp(std::size_t index) const {
  const auto& table = table_of(receipts);
  return *table.stamps()->Get(table.stamp_of()->Get(index));
}

std::optional<Error> Flight::error(std::size_t index) const {
  if (!receipts) return failure;
  if (stamp(index).verdict() != fb::Verdict::denied) return std::nullopt;
  return Error(wire::unpack(stamp(index).denial()), id(index));
}

Receipt Flight::receipt(std::size_t index) const {
  if (const auto denied = error(index)) throw Error(*denied);
  const wire::Header header(batch.headers()[index]);
  return {{id(index), batch.digests()[index], header.session(), std::string(header.traceparent())},
          header.type(),
          wire::unpack(stamp(index).taint()),
          wire::unpack(stamp(index).carried()),
          table_of(receipts).quarantined()};
}

}  // namespace sealbus::client
