#pragma once

#include "base/text.hpp"
#include "sealbus/error.hpp"
#include "state/storage.hpp"

namespace sealbus::core {

/// Shares out the last of the disk. Once free space is below the reserve, an agent may take no more of it
/// than it leaves for the others. Until then nothing is counted.
class DiskShares {
 public:
  enum class Standing : std::uint8_t {
    within,
    over,      ///< It may finish its work and read, but not send new messages.
    far_over,  ///< It has gone on to fill the disk in those ways too.
  };

  /// About what an entry takes with its index rows, apart from any messages in it.
  static constexpr std::uint64_t entry_bytes = 512;

  explicit DiskShares(state::Storage& storage);

  /// Takes a new reading, and saves the shares.
  void set_free(std::uint64_t free, std::uint64_t reserve);
  void charge(std::string_view agent, std::uint64_t bytes) {
    if (is_short()) add(agent, bytes);
  }
  [[nodiscard]] bool is_short() const { return level_ != 0; }
  [[nodiscard]] Standing standing(std::string_view agent) const;
  [[nodiscard]] Denial denial(std::string_view agent) const;

 private:
  struct Share {
    std::uint64_t bytes = 0;
    std::uint64_t saved = 0;
  };

  void add(std::string_view agent, std::uint64_t bytes);
  void save(std::string_view name, Share& share);

  state::Storage& storage_;
  TextMap<Share> shares_;
  /// The most that has been free since space became short, or 0 while it is not.
  std::uint64_t level_ = 0;
  std::uint64_t saved_level_ = 0;
  std::uint64_t free_ = UINT64_MAX;
};

}  // namespace sealbus::core
