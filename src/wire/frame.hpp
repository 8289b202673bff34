#pragma once

#include <protocol_generated.h>

#include "wire/flat.hpp"

namespace sealbus::wire {

inline constexpr std::uint32_t protocol_version = 1;

template <typename Body>
Buffer request(Builder& builder, Offset<Body> body) {
  builder.Finish(fb::CreateRequest(builder, fb::RequestBodyTraits<Body>::enum_value, body.Union()));
  return Buffer(builder);
}

template <typename Body>
Buffer response(Builder& builder, Offset<Body> body) {
  builder.Finish(fb::CreateResponse(builder, fb::ResponseBodyTraits<Body>::enum_value, body.Union()));
  return Buffer(builder);
}

/// How long an announced frame may take on the slowest link.
Duration time_to_carry(std::uint64_t frame_bytes);

/// Null unless the frame is well formed and of a known kind.
const fb::Request* read_request(const Buffer& frame);
const fb::Response* read_response(const Buffer& frame);

}  // namespace sealbus::wire
