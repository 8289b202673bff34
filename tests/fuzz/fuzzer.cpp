// libFuzzer's entry points. It leaves options that begin with two dashes to us:
//   --target=NAME   what to fuzz. Without it the program lists the targets.
//   --seeds=FOLDER  where to write that target's seeds first.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "fuzz/target.hpp"

namespace {

using sealbus::fuzz::targets;

const sealbus::fuzz::Target* chosen = nullptr;

std::string option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return {};
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments(*values, *count);
  const auto name = option(arguments, "--target=");
  if (!targets().contains(name)) {
    for (const auto& target : targets()) std::cout << target.first << '\n';
    std::exit(name.empty() ? 0 : 2);
  }
  chosen = &targets().at(name);

  const std::filesystem::path folder = option(arguments, "--seeds=");
  if (folder.empty()) return 0;
  std::filesystem::create_directories(folder);
  int number = 0;
  for (const auto& seed : chosen->seeds())
    std::ofstream(folder / ("seed-" + std::to_string(++number))) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(data), size});
  return 0;
}
