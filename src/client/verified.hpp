#pragma once

#include <protocol_generated.h>

#include "sealbus/message.hpp"
#include "wire/batch.hpp"

namespace sealbus::client {

/// An envelope whose signature has been checked, or a reference, where it lies in its frame.
struct Entry {
  Id id;
  Digest digest;
  /// One of these two is set.
  const fb::Reference* reference = nullptr;
  const fb::Parcel* parcel = nullptr;
  std::size_t index = 0;
  std::string_view header;
};

/// The checked contents of a frame, by ascending id. Each becomes a Message only when it is asked for, so a
/// frame costs its own size however many of its messages share an attachment.
struct Verified {
  [[nodiscard]] Message message(const Entry& entry) const;
  /// Null unless the frame has exactly that attachment.
  [[nodiscard]] const Entry* attachment(const fb::Binding& binding) const;

  wire::Buffer frame;
  std::vector<Entry> messages;
  std::vector<Entry> attachments;
};

}  // namespace sealbus::client
