#pragma once

#include <functional>
#include <memory>

// Living inside an interpreter: its lock, its forks and its exit.
namespace sealbus::python {

/// Runs `work`, which must not throw, with the GIL released.
void without_gil(const std::function<void()>& work);

/// The process that made something. A forked child has its memory, but none of its threads and perhaps
/// locks that are held for ever.
class Birthplace {
 public:
  Birthplace();

  [[nodiscard]] bool is_here() const;
  /// Throws `forked` in a child.
  void require() const;

 private:
  unsigned forks_;
};

/// Shares something whose destructor may wait. The last owner must hold the GIL. A forked child leaks it.
template <typename T>
std::shared_ptr<T> share(std::unique_ptr<T> owned, void (*last_words)(T&) = nullptr) {
  return {owned.release(), [last_words, birthplace = Birthplace()](T* object) {
            if (!birthplace.is_here()) return;
            without_gil([&] {
              if (last_words != nullptr) last_words(*object);
              delete object;
            });
          }};
}

}  // namespace sealbus::python
