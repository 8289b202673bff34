#pragma once

#include "admin/operator.hpp"
#include "cli/menu.hpp"
#include "cli/output.hpp"

// What the commands that issue a key share. identities.cpp defines it.
namespace sealbus::cli {

Menu& add_key_options(Menu& command);
Menu& add_renew_option(Menu& command);
admin::KeyOptions key_options(const Invocation& given);
/// Adds the key to the object, or to the line.
Exit print_issued(Json object, std::string line, const admin::IssuedKey& key);

}  // namespace sealbus::cli
