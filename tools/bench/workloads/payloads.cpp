#include "workloads/payloads.hpp"

#include <sodium.h>

#include <bit>
#include <cstring>

#include "base/limits.hpp"

namespace sealbus::bench {
namespace {

constexpr std::size_t letter_bits = 4;

/// Far longer than the blocks that a store compresses, and shared by all of a process's publishers.
std::string_view noise_for(const Traffic& traffic) {
  static const std::string noise = [&] {
    std::string bytes(limits::mib + traffic.size, '\0');
    const std::array<unsigned char, randombytes_SEEDBYTES> seed{};
    randombytes_buf_deterministic(bytes.data(), bytes.size(), seed.data());
    if (traffic.text) {
      for (char& byte : bytes) byte = static_cast<char>('a' + static_cast<unsigned char>(byte) % 26);
    }
    return bytes;
  }();
  return noise;
}

void write_label(const Label& label, bool text, char* payload) {
  if (!text) {
    std::memcpy(payload, &label, sizeof label);
    return;
  }
  auto bits = std::bit_cast<std::uint64_t>(label);
  for (std::size_t at = 0; at < smallest_payload; ++at, bits >>= letter_bits) {
    payload[at] = static_cast<char>('a' + bits % (1U << letter_bits));
  }
}

Label read_label(bool text, std::string_view payload) {
  std::uint64_t bits = 0;
  if (text) {
    for (auto at = smallest_payload; at-- > 0;) bits = bits << letter_bits | (payload[at] - 'a');
  } else {
    std::memcpy(&bits, payload.data(), sizeof bits);
  }
  return std::bit_cast<Label>(bits);
}

}  // namespace

Payloads::Payloads(const Traffic& traffic, std::size_t publisher)
    : text_(traffic.text),
      noise_(noise_for(traffic)),
      offset_(publisher * limits::mib / traffic.publishers),
      label_{.publisher = static_cast<std::uint16_t>(publisher)},
      payload_(traffic.size, '\0') {}

std::string_view Payloads::next(bool is_last) {
  noise_.copy(payload_.data(), payload_.size(), offset_);
  offset_ = (offset_ + payload_.size()) % limits::mib;
  label_.is_last = is_last ? 1 : 0;
  write_label(label_, text_, payload_.data());
  ++label_.sequence;
  return payload_;
}

void Tally::count(std::string_view payload) {
  if (payload.size() != traffic_.size) fail("A payload has {} bytes, not {}.", payload.size(), traffic_.size);
  const Label label = read_label(traffic_.text, payload);
  const auto expected = expected_.at(label.publisher)++;
  if (label.sequence != expected) {
    fail("Message {} of publisher {} came in place of message {}.", label.sequence, label.publisher,
         expected);
  }
  ++messages_;
  finished_ += label.is_last;
}

}  // namespace sealbus::bench
