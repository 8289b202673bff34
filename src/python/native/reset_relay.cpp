#include "python/native/reset_relay.hpp"

#include <stdexcept>

namespace sealbus::python {

void ResetRelay::ask() {
  std::unique_lock lock(mutex_);
  stage_ = Stage::asked;
  changed_.notify_all();
  changed_.wait(lock, [this] { return stage_ != Stage::asked || is_closed_; });
  if (stage_ != Stage::succeeded) throw std::runtime_error("The reset hook did not finish.");
}

bool ResetRelay::wait() {
  bool is_asked = false;
  without_gil([&] {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stage_ == Stage::asked || is_closed_; });
    is_asked = !is_closed_;
  });
  return is_asked;
}

void ResetRelay::answer(bool succeeded) {
  const std::scoped_lock lock(mutex_);
  stage_ = succeeded ? Stage::succeeded : Stage::failed;
  changed_.notify_all();
}

void ResetRelay::close() {
  if (!birthplace_.is_here()) return;
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

}  // namespace sealbus::python
