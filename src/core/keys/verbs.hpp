#pragma once

#include "core/control.hpp"

namespace sealbus::core {

// token_verbs.cpp
Effect add_token(Desk& desk, const Order& order);
Effect revoke_token(Desk& desk, const Order& order);
Effect enrol(Desk& desk, const Order& order);

// renewal_verbs.cpp
Effect renew_key(Desk& desk, const Order& order);
Effect rotate_fleet(Desk& desk, const Order& order);
Answer key_status(Desk& desk, const Order& order);

// operator_verbs.cpp
Effect add_operator(Desk& desk, const Order& order);
Effect remove_operator(Desk& desk, const Order& order);
Effect reissue_keys(Desk& desk, const Order& order);
Effect succeed(Desk& desk, const Order& order);

}  // namespace sealbus::core
