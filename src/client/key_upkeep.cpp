// How a connection looks after its key file: it renews the key, and pins the bus's new keys.
#include <fmt/format.h>

#include "base/limits.hpp"
#include "client/connection.hpp"
#include "client/errand.hpp"
#include "identity/key_editor.hpp"

namespace sealbus::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration pause_for_other_process = 100ms;
constexpr Duration pause_after_failure = 1s;

/// What needs doing, copied so that it can be done without the connection's lock.
struct Chore {
  std::filesystem::path path;
  identity::KeyId key;
  identity::BusCard card;
  ConnectOptions options;
  bool renews;
};

/// Whether asking again could not help.
bool is_final(const Error& error) {
  return error.kind() == ErrorKind::denied && code::quota_reached != error.code();
}

bool is_accepted(identity::KeyFile file, const Chore& chore) {
  file.bus = chore.card;
  try {
    const Errand errand(std::move(file), chore.options);
    return true;
  } catch (const Error& error) {
    if (!is_final(error)) throw;
    return false;
  }
}

void renew(const identity::KeyEditor& editor, identity::KeyFile file, const Chore& chore) {
  const auto first = file.former.value_or(file.key);
  // The broker may yet get an earlier request for the staged key.
  auto next = editor.staged();
  if (!next || !next->former || next->former->id() != first.id())
    next = {.key = identity::SecretKey::generate()};
  file.bus.learn(chore.card.successions);
  editor.stage({file.name, next->key, file.bus, file.expires, first});

  identity::Certificate certificate{
      .name = file.name, .key = next->key.public_key(), .kind = identity::Certificate::Kind::renewal};
  certificate.sign(file.bus.id, first);
  Errand(std::move(file), chore.options).submit("key.renew", certificate);
  editor.commit();
}

/// False if another process is at it.
bool carry_out(const Chore& chore) {
  const auto editor = identity::KeyEditor::try_open(chore.path);
  if (!editor) return false;
  if (const auto staged = editor->staged(); staged && is_accepted(*staged, chore)) {
    editor->commit();
  } else if (auto file = editor->load(); chore.renews && file.key.id() == chore.key) {
    renew(*editor, std::move(file), chore);
  } else {
    editor->pin(chore.card);
  }
  return true;
}

}  // namespace

void Connection::on_key_news(const fb::KeyNews* news) {
  if (news == nullptr) return;
  if (auto card = opener_.card();
      card.learn(identity::parse_successions(wire::unpack(news->successions())))) {
    itinerary_.follow(card);
    opener_.follow(std::move(card));
  }
  if (key_.path().empty()) return;
  if (news->renew_in() >= 0) renewal_due_ = after(Duration(news->renew_in()));
  must_pin_ = opener_.card().successions.size() > key().bus.successions.size();
  keeper_wanted_.notify_one();
}

void Connection::on_lapse() {
  hang_up(pause_after_failure);
  is_lapsed_ = true;
  renewal_due_ = Clock::now();
  keeper_wanted_.notify_one();
}

bool Connection::has_key_chore() const {
  const auto now = Clock::now();
  return (online_ || is_lapsed_) && now >= next_key_chore_ && (must_pin_ || now >= renewal_due_);
}

void Connection::tend_key(Lock& lock) {
  const Chore chore{key_.path(), key().key.id(), opener_.card(), options_, Clock::now() >= renewal_due_};
  bool is_done = false;
  std::optional<Error> failure;
  is_tending_ = true;
  lock.unlock();
  try {
    is_done = carry_out(chore);
  } catch (const Error& error) {
    failure = error;
  }
  lock.lock();
  is_tending_ = false;
  if (failure && code::cancelled == failure->code()) throw Error(*failure);

  const auto now = Clock::now();
  next_key_chore_ = now + (failure ? pause_after_failure : is_done ? 0ms : pause_for_other_process);
  if (is_done || failure)
    must_pin_ = must_pin_ && opener_.card().successions.size() > chore.card.successions.size();
  const bool is_refused = failure && is_final(*failure);
  if (key().key.id() == chore.key) {
    if (is_refused || (is_done && chore.renews)) renewal_due_ = Instant::max();
    if (is_lapsed_ && failure &&
        (is_refused || code::invalid_key_file == failure->code() || code::io_failed == failure->code())) {
      lock_out(Error(code::key_expired(fmt::format("Key {} of {} ran out, and could not be renewed. {}",
                                                   to_string(chore.key), name_, failure->denial().reason),
                                       failure->denial().remedy)));
    }
  }
  next_key_check_ = {};
  wake();
  catch_up();
}

}  // namespace sealbus::client
