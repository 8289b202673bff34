#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "sealbus/options.hpp"

namespace sealbus {

/// Makes a key in `key_file`, enrols it with a token from `sealbus token new`, and returns the agent's name.
/// Call it at every start: if the file is there it only finishes what an earlier call began.
std::string enrol(std::string_view token, const std::filesystem::path& key_file,
                  const ConnectOptions& options = {});

}  // namespace sealbus
