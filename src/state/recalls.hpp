#pragma once

#include "state/state.hpp"

namespace sealbus::state {

/// Each recall has a tag of its own, such as `recalled:128000`. No name has a colon, so no policy can accept
/// or shed one, and no sender can declare one.
std::string recall_tag(Id recall);

/// The recall that the tag belongs to, or Id::none.
Id recall_behind(std::string_view tag);
/// One of the recalls whose tags the message has or carries, or Id::none.
Id recall_behind(const Ruling& ruling);

/// The recalls whose tags are in the exposure.
std::vector<Id> recalls_in(const Exposure& exposure);

}  // namespace sealbus::state
