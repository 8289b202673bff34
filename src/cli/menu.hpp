#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/invocation.hpp"

namespace CLI {
class App;
}

namespace sealbus::cli {

/// The exit status. An Error that a command throws has its own.
enum class Exit : std::uint8_t { done, failed, usage, denied, timed_out };

using Action = std::function<Exit(const Invocation&)>;

/// Declares commands and what they take. It keeps CLI11, which is slow to compile, in one file.
class Menu {
 public:
  /// Parses the command line, and runs the command that it names.
  static Exit run(void (*declare)(Menu), int count, const char* const* words);

  /// A word that has commands under it, such as `policy`. Finds it if it was declared before.
  Menu group(const std::string& name, const std::string& help = {});
  Menu command(const std::string& name, const std::string& help, Action action);
  /// The heading under which --help lists the commands that are declared from now on.
  void heading(const std::string& title);

  Menu& argument(const std::string& name, const std::string& help);
  Menu& optional_argument(const std::string& name, const std::string& help);
  /// Every word after `--`, untouched.
  Menu& trailing(const std::string& name, const std::string& help);
  Menu& flag(const std::string& name, const std::string& help);
  /// `value` names the value in --help. With a `fallback`, the invocation always has the option.
  Menu& option(const std::string& name, const std::string& value, const std::string& help,
               const std::string& fallback = {});
  Menu& required(const std::string& name, const std::string& value, const std::string& help);
  Menu& repeated(const std::string& name, const std::string& value, const std::string& help);

 private:
  struct Declarations;

  Menu(CLI::App& app, Declarations& declarations) : app_(&app), declarations_(&declarations) {}
  Menu add(const std::string& name, const std::string& help);
  void add_common_options();

  CLI::App* app_;
  Declarations* declarations_;
};

}  // namespace sealbus::cli
