#include "cli/menu.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <span>

#include "base/codes.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

using Words = std::vector<std::string>;

const std::string trailing_type = "(after --)";

/// From the program down to the last command that was recognised.
std::vector<const CLI::App*> chosen_path(const CLI::App& top) {
  std::vector<const CLI::App*> path{&top};
  while (!path.back()->get_subcommands().empty()) path.push_back(path.back()->get_subcommands().front());
  return path;
}

[[noreturn]] void refuse(const CLI::App& top, const std::string& mistake) {
  std::string command;
  for (const auto* app : chosen_path(top)) command += app->get_name() + ' ';
  throw Error(code::invalid_input(mistake + '.', "See `" + command + "--help`."));
}

Invocation::Values values_of(const CLI::App& top, std::span<const std::string> from_dashes) {
  Invocation::Values values;
  for (const auto* app : chosen_path(top)) {
    for (const auto* option : app->get_options()) {
      // CLI11 would split a word such as [a,b] among a list's items.
      if (option->get_type_name() == trailing_type) {
        if (from_dashes.size() < 2) refuse(top, option->get_name() + " must come after --");
        values[option->get_name()].assign(from_dashes.begin() + 1, from_dashes.end());
      } else if (option->count() > 0) {
        values[option->get_name()] = option->results();
      } else if (!option->get_default_str().empty()) {
        values[option->get_name()] = {option->get_default_str()};
      }
    }
  }
  return values;
}

}  // namespace

struct Menu::Declarations {
  std::map<const CLI::App*, Action> actions;
  std::string heading;
};

Exit Menu::run(void (*declare)(Menu), int count, const char* const* words) {
  CLI::App top("A signed message broker for AI agents.", "sealbus");
  top.require_subcommand(0, 1);
  top.set_version_flag("--version", "sealbus " SEALBUS_VERSION, "Print the version");
  top.set_help_flag("-h,--help", "Print this help");
  top.footer("Exit status: 0 done, 1 failed, 2 wrong usage, 3 denied, 4 timed out or awaiting approval.");
  Declarations declarations;
  Menu menu(top, declarations);
  menu.add_common_options();
  declare(menu);

  const Words given(words + 1, words + count);
  const auto dashes = std::find(given.begin(), given.end(), "--");
  // Known before parsing, so that a mistake in the command line is reported in the form that was asked for.
  set_json(std::find(given.begin(), dashes, "--json") != dashes);
  try {
    top.parse(count, words);
  } catch (const CLI::Success& request) {
    return static_cast<Exit>(top.exit(request));
  } catch (const CLI::ExtrasError&) {
    // CLI11's own text lists them all, backwards.
    auto extras = top.remaining(true);
    std::erase(extras, "--");
    refuse(top, "\"" + (extras.empty() ? "--" : extras.front()) + "\" was not expected here");
  } catch (const CLI::ParseError& mistake) {
    refuse(top, mistake.what());
  }

  const auto action = declarations.actions.find(chosen_path(top).back());
  if (action == declarations.actions.end()) {
    if (!wants_json()) note(top.help());
    refuse(top, "A command is required");
  }
  return action->second(Invocation(values_of(top, {dashes, given.end()})));
}

void Menu::add_common_options() {
  const std::string title = "Common options";
  app_->add_option("--dir", "The bus directory; else SEALBUS_DIR, else the current one")
      ->type_name("DIR")
      ->group(title);
  app_->add_option("--as", "Act with keys/NAME.key, or with the key file at this path")
      ->type_name("NAME")
      ->group(title);
  flag("--json", "Print one JSON object a line").app_->get_option("--json")->group(title);
}

Menu Menu::add(const std::string& name, const std::string& help) {
  Menu added(*app_->add_subcommand(name, help), *declarations_);
  added.app_->group(app_->get_parent() == nullptr ? declarations_->heading : "Commands");
  added.add_common_options();
  return added;
}

Menu Menu::group(const std::string& name, const std::string& help) {
  const auto found = app_->get_subcommands([&](CLI::App* app) { return app->get_name() == name; });
  return found.empty() ? add(name, help) : Menu(*found.front(), *declarations_);
}

Menu Menu::command(const std::string& name, const std::string& help, Action action) {
  const auto added = add(name, help);
  declarations_->actions[added.app_] = std::move(action);
  return added;
}

void Menu::heading(const std::string& title) { declarations_->heading = title; }

Menu& Menu::argument(const std::string& name, const std::string& help) { return required(name, "", help); }

Menu& Menu::optional_argument(const std::string& name, const std::string& help) {
  return option(name, "", help);
}

Menu& Menu::trailing(const std::string& name, const std::string& help) {
  app_->add_option(name, help)->type_name(trailing_type)->expected(1, -1)->allow_extra_args()->take_all();
  return *this;
}

Menu& Menu::flag(const std::string& name, const std::string& help) {
  app_->add_flag(name, help)->disable_flag_override();
  return *this;
}

Menu& Menu::option(const std::string& name, const std::string& value, const std::string& help,
                   const std::string& fallback) {
  // CLI11 refuses a repeat only if the option has a callback.
  app_->add_option(
          name, [](const CLI::results_t& /*words*/) { return true; }, help)
      ->type_name(value)
      ->default_str(fallback);
  return *this;
}

Menu& Menu::required(const std::string& name, const std::string& value, const std::string& help) {
  option(name, value, help).app_->get_option(name)->required();
  return *this;
}

Menu& Menu::repeated(const std::string& name, const std::string& value, const std::string& help) {
  option(name, value, help + " (repeatable)").app_->get_option(name)->take_all();
  return *this;
}

}  // namespace sealbus::cli
