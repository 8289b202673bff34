#include "state/content.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sealbus::state {
namespace {

/// What the views and indexes keep for one entry.
constexpr std::size_t row_bytes = 192;

/// Bytes of an entry that its digest leaves out, and what it covers instead.
struct Gap {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Digest instead{};
};

const fb::Entry& root_of(std::string_view entry) { return *flatbuffers::GetRoot<fb::Entry>(entry.data()); }

std::size_t offset_in(std::string_view entry, const void* part) {
  return static_cast<const char*>(part) - entry.data();
}

/// The commands whose results have this ruling.
std::vector<Id> answered_with(const fb::Published& published, std::size_t ruling) {
  const wire::Column headers(*published.headers());
  const auto ruling_of = wire::view(published.ruling_of());
  std::vector<Id> commands;
  for (std::size_t leaf = 0; leaf < ruling_of.size(); ++leaf) {
    if (ruling_of[leaf] != ruling) continue;
    if (const wire::Header header(headers[leaf]); header.is_reply()) commands.push_back(header.answered());
  }
  return commands;
}

}  // namespace

std::vector<Quote> quotes_in(std::string_view entry) {
  std::vector<Quote> quotes;
  const auto add = [&](const flatbuffers::String* field, auto from) {
    const auto text = wire::view(field);
    if (!text.empty()) quotes.push_back({offset_in(entry, text.data()), text, from()});
  };
  const auto& root = root_of(entry);
  if (const auto* published = root.event_as_Published()) {
    for (std::size_t index = 0; index < published->rulings()->size(); ++index) {
      add(published->rulings()->Get(index)->source(), [&] { return answered_with(*published, index); });
    }
  } else if (const auto* dispatched = root.event_as_Dispatched()) {
    for (const auto* field : {dispatched->store_key(), dispatched->source()}) {
      add(field, [&] { return std::vector{Id{dispatched->command()}}; });
    }
  } else if (const auto* opened = root.event_as_SessionOpened()) {
    add(opened->scope(), [&] { return std::vector{Id{opened->session()}}; });
  }
  return quotes;
}

Digest digest_of(const Quote& quote, std::string_view row) {
  Digest digest{};
  if (row.size() == wire::salt_bytes) return wire::quote_digest(row, quote.text);
  if (is_digest(row)) std::memcpy(digest.data(), row.data(), digest.size());
  return digest;
}

Digest content_of(std::string_view entry, const std::function<Digest(const Quote&)>& digest_quote) {
  std::vector<Gap> gaps;
  if (const auto* published = root_of(entry).event_as_Published()) {
    const auto* headers = published->headers()->data();
    const auto digests = wire::digests_of(published->digests());
    gaps = {{offset_in(entry, headers->data()), headers->size()},
            {offset_in(entry, digests.data()), digests.size_bytes()}};
  }
  for (const auto& quote : quotes_in(entry))
    gaps.push_back({quote.offset, quote.text.size(), digest_quote(quote)});
  std::ranges::sort(gaps, {}, &Gap::offset);

  const std::uint64_t count = gaps.size();
  std::vector<std::string_view> parts;
  parts.reserve(count + 3);
  parts.emplace_back(reinterpret_cast<const char*>(&count), sizeof count);
  parts.emplace_back(reinterpret_cast<const char*>(gaps.data()), count * sizeof(Gap));
  std::size_t covered = 0;
  for (const auto& gap : gaps) {
    if (gap.offset > covered) parts.push_back(entry.substr(covered, gap.offset - covered));
    covered = std::max(covered, gap.offset + gap.size);
  }
  parts.push_back(entry.substr(covered));
  return wire::entry_digest(parts);
}

Id successor_of(Id id, const fb::Entry& entry) {
  const auto* skipped = entry.event_as_IdsSkipped();
  return std::max(entry_after(id), skipped != nullptr ? Id{skipped->next()} : Id::none);
}

Weight weight_of(std::string_view entry) {
  const auto* published = root_of(entry).event_as_Published();
  if (published == nullptr) return {entry.size() + row_bytes};
  const auto sizes = wire::view(published->payload_sizes());
  return {entry.size() + row_bytes + sizes.size() * sizeof(Digest),
          std::accumulate(sizes.begin(), sizes.end(), sizes.size() * wire::salt_bytes)};
}

}  // namespace sealbus::state
