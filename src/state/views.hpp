#pragma once

#include <views_generated.h>

#include "base/tags.hpp"
#include "state/table.hpp"

namespace sealbus::state {

/// Tags, each with the message that first brought it.
using Exposure = std::vector<std::unique_ptr<fb::MarkT>>;

/// The rows derived from the log. Anyone may read them; only applying an event edits them.
struct Views {
  explicit Views(Storage& storage);
  void flush();

  Table<fb::AgentT> agents;
  Table<fb::AlertT> alerts;
  /// The latest alert of each identity, until it is acknowledged.
  Table<fb::PointerT> open_alerts;
  Table<fb::TrustT> trust;
  Table<fb::KeyT> keys;
  Table<fb::PointerT> curve_keys;
  Table<fb::SuccessionsT> successions;
  Table<fb::PointerT> policy;
  Table<fb::EpochT> epoch;
  Table<fb::SessionT> sessions;
  Table<fb::MembershipT> members;
  Table<fb::StoredT> stores;
  Table<fb::SharesT> shares;
  Table<fb::QueueT> queues;
  Table<fb::DeadLetterT> dead_letters;
  Table<fb::ZoneT> zones;
  Table<fb::QuarantineT> quarantines;
  Table<fb::ContainmentT> containment;
  Table<fb::CallT> calls;
  /// Commands that have no answer yet.
  Table<fb::PointerT> open_calls;
  /// Commands that were held, until their callers collect the answer.
  Table<fb::PointerT> holds;
  Table<fb::PointerT> idempotency;
  Table<fb::PinT> pins;
  Table<fb::DeclarationT> declarations;
  Table<fb::RecallT> recalls;
  Table<fb::BlocklistT> blocklist;
};

/// Retention removes only sessions that have ended, so one without a row reads as closed.
inline const fb::SessionT& session_row(Views& views, Id session) {
  static const auto ended = [] {
    fb::SessionT row;
    row.closed = true;
    return row;
  }();
  const auto* row = views.sessions.find(session);
  return row != nullptr ? *row : ended;
}

inline std::string_view curve_key_part(const identity::Bytes32& key) {
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

}  // namespace sealbus::state
