#pragma once

#include <views_generated.h>

#include <utility>

#include "base/ids.hpp"

namespace sealbus::state {

/// A feed, in a form that compares and sorts.
using FeedId = std::pair<std::uint64_t, std::uint32_t>;

inline FeedId feed_of(const fb::Holder& holder) { return {holder.stream(), holder.feed()}; }
inline fb::Holder holder_of(FeedId feed) { return {feed.first, feed.second}; }
inline bool is_waiting(const fb::Lease& lease) { return lease.holder().stream() == 0; }
/// Whether the message is in a reader's hands, or waits to be delivered again.
bool is_leased(const fb::QueueT& queue, Id message);

}  // namespace sealbus::state
