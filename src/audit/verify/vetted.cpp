#include "audit/verify/vetted.hpp"

#include <fmt/format.h>
#include <views_generated.h>

#include "base/text.hpp"
#include "state/tree.hpp"

namespace sealbus::audit {
namespace {

using state::Family;
using state::View;

template <typename Table>
bool is(std::string_view row) {
  return wire::verified<Table>(wire::Buffer(std::string(row)).bytes()) != nullptr;
}

/// For the views that a verifier reads.
bool is_sound_row(std::string_view key, std::string_view row) {
  const bool has_id = key.size() == 1 + sizeof(Id);
  // clang-format off
  switch (static_cast<View>(key.front())) {
    case View::agents:      return is<fb::Agent>(row);
    case View::calls:       return is<fb::Call>(row);
    case View::checkpoints: return has_id && is<fb::Checkpoint>(row);
    case View::horizon:     return is<fb::Horizon>(row);
    case View::keys:        return has_id && is<fb::Key>(row);
    case View::members:     return is<fb::Membership>(row);
    case View::policy:      return is<fb::Pointer>(row);
    case View::remains:     return is<fb::Remains>(row);
    case View::sessions:    return is<fb::Session>(row);
    case View::successions: return is<fb::Successions>(row);
    case View::stores:      return is<fb::Stored>(row);
    case View::zones:       return has_id && is<fb::Zone>(row);
    default:                return true;
  }
  // clang-format on
}

void vet(Family family, std::string_view key, std::string_view row) {
  if (family == Family::views ? is_sound_row(key, row) : key.size() == sizeof(Id)) return;
  throw Error(code::not_verified(fmt::format("The database's row {} is not well formed.", printable(key)),
                                 "Keep the directory as evidence, and restore the bus from a backup."));
}

class Vetted final : public state::Storage {
 public:
  explicit Vetted(std::unique_ptr<state::Storage> storage) : storage_(std::move(storage)) {}

  std::optional<std::string> get(Family family, std::string_view key) override {
    auto row = storage_->get(family, key);
    if (row) vet(family, key, *row);
    return row;
  }
  void scan(Family family, std::string_view first, std::string_view end,
            const state::Visitor& visit) override {
    storage_->scan(family, first, end, vetting(family, visit));
  }
  void scan_back(Family family, std::string_view first, std::string_view end,
                 const state::Visitor& visit) override {
    storage_->scan_back(family, first, end, vetting(family, visit));
  }
  void put(Family family, std::string_view key, std::string_view value) override {
    storage_->put(family, key, value);
  }
  void erase(Family family, std::string_view key) override { storage_->erase(family, key); }

 private:
  static state::Visitor vetting(Family family, const state::Visitor& visit) {
    return [family, &visit](std::string_view key, std::string_view row) {
      vet(family, key, row);
      return visit(key, row);
    };
  }

  std::unique_ptr<state::Storage> storage_;
};

}  // namespace

std::unique_ptr<state::Storage> vetted(std::unique_ptr<state::Storage> storage) {
  return std::make_unique<Vetted>(std::move(storage));
}

}  // namespace sealbus::audit
