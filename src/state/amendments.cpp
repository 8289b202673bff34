#include "state/amendments.hpp"

#include <algorithm>

#include "wire/runs.hpp"

namespace sealbus::state {

Amendments::Amendments(Storage& storage) : storage_(storage) {
  const auto prefix = key_of(View::amendments);
  storage_.scan_back(Family::views, prefix, end_of(prefix),
                     [&](std::string_view key, std::string_view /*part*/) {
                       last_tree_ = id_at(key, 1);
                       return false;
                     });
  const auto tags = key_of(View::withdrawn);
  storage_.scan(Family::views, tags, end_of(tags), [&](std::string_view key, std::string_view /*empty*/) {
    withdrawn_.add(name_at(key, 1));
    return true;
  });
}

void Amendments::withdraw(std::string_view tag) {
  storage_.put(Family::views, key_of(View::withdrawn, tag), {});
  withdrawn_.add(tag);
}

std::map<Id, fb::TaggedT> Amendments::add(Id entry, const fb::TaggedT& tagged) {
  std::map<Id, fb::TaggedT> parts;
  for (const auto runs : {&fb::TaggedT::messages, &fb::TaggedT::carried}) {
    wire::for_each_id(wire::normalized(tagged.*runs),
                      [&](Id id) { wire::append(parts[entry_of(id)].*runs, id); });
  }
  wire::Builder builder;
  for (auto& [tree, part] : parts) {
    part.tags = tagged.tags;
    part.by = tagged.by;
    builder.Clear();
    builder.Finish(fb::Tagged::Pack(builder, &part));
    storage_.put(Family::views, key_of(View::amendments, tree, entry), wire::finished(builder));
    last_tree_ = std::max(last_tree_, tree);
  }
  return parts;
}

void Amendments::apply_to(Tree& tree) {
  if (tree.id() <= last_tree_) add_to(tree);
  if (!withdrawn_.empty()) tree.withdraw(withdrawn_);
}

void Amendments::add_to(Tree& tree) {
  const auto prefix = key_of(View::amendments, tree.id());
  storage_.scan(Family::views, prefix, end_of(prefix),
                [&](std::string_view /*key*/, std::string_view stored) {
                  fb::TaggedT part;
                  wire::Buffer(std::string(stored)).root<fb::Tagged>().UnPackTo(&part);
                  tree.amend(part);
                  return true;
                });
}

}  // namespace sealbus::state
