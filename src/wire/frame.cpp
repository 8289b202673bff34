#include "wire/frame.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace sealbus::wire {
namespace {

template <typename Frame>
const Frame* read_frame(const Buffer& buffer) {
  const auto* frame = verified<Frame>(buffer.bytes());
  using Kind = decltype(frame->body_type());
  return frame != nullptr && frame->body_type() != Kind::NONE && frame->body_type() <= Kind::MAX ? frame
                                                                                                 : nullptr;
}

}  // namespace

Duration time_to_carry(std::uint64_t frame_bytes) {
  return std::chrono::seconds(std::min<std::uint64_t>(frame_bytes, 4 * limits::frame_bytes) /
                              limits::slowest_bytes_per_second);
}

const fb::Request* read_request(const Buffer& frame) {
  const auto* request = read_frame<fb::Request>(frame);
  if (request == nullptr) return nullptr;
  const auto* subscribe = request->body_as_Subscribe();
  if (subscribe != nullptr && !(is_aligned(subscribe->held()) && is_aligned(subscribe->done())))
    return nullptr;
  const auto* flow = request->body_as_Flow();
  if (flow != nullptr && !(is_aligned(flow->done()) && is_aligned(flow->failed()))) return nullptr;
  return request;
}

const fb::Response* read_response(const Buffer& frame) { return read_frame<fb::Response>(frame); }

}  // namespace sealbus::wire
