#pragma once

#include <functional>

#include "state/state.hpp"

namespace sealbus::state {

using MarkVisitor = std::function<void(const fb::MarkT&)>;

/// What can have shaped a message that an agent with this memory sends in this session.
void visit_exposure(State& state, std::string_view agent, fb::Memory memory, Id session,
                    const MarkVisitor& visit);

/// What a command that touches this key can read back. An empty key touches the whole store.
void visit_store(State& state, std::string_view store, std::string_view key, const MarkVisitor& visit);

/// Whether recording a message with this ruling would add to what is known of its sender.
bool adds_exposure(State& state, std::string_view sender, const wire::Header& header, const Ruling& ruling);

/// Whether the tag has arisen in exactly this session, or outside any, or at exactly this key.
bool is_exposed(Views& views, std::string_view name, Id session, std::string_view tag);
bool is_stored(Views& views, std::string_view store, std::string_view key, std::string_view tag);

}  // namespace sealbus::state
