#include "audit/policy/shape.hpp"

#include <strings.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/limits.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace sealbus::audit {
namespace {

using arguments::Value;
using policy::only;

constexpr std::size_t most_choices = 8;
constexpr std::size_t longest_choice = 64;
constexpr std::size_t few_folders = 4;
constexpr std::size_t most_roots = 32;
constexpr std::size_t most_members = 64;
constexpr std::size_t deepest_rule = 3;
constexpr std::size_t shortest_limit = 16;

constexpr std::array limit_keys = {"type",       "one_of",  "min",   "max",
                                   "max_length", "matches", "under", "domains"};

/// The folder that holds a path. One at the top stands for itself, because "/" would allow everything.
std::string folder_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == 0 ? path : path.substr(0, slash);
}

void add_folder(std::set<std::string>& folders, const std::string& folder) {
  if (std::ranges::any_of(folders, [&](const auto& known) { return path_below(known, folder).has_value(); }))
    return;
  std::erase_if(folders, [&](const auto& known) { return path_below(folder, known).has_value(); });
  folders.insert(folder);
}

/// Replaces the two folders that have the deepest common one with that. False if none have one.
bool merge_closest(std::set<std::string>& folders) {
  std::string deepest;
  for (const auto& folder : folders) {
    for (auto above = folder; above != folder_of(above);) {
      above = folder_of(above);
      const auto is_below = [&](const auto& other) { return path_below(above, other).has_value(); };
      if (above.size() > deepest.size() && std::ranges::count_if(folders, is_below) > 1) deepest = above;
    }
  }
  if (!deepest.empty()) add_folder(folders, deepest);
  return !deepest.empty();
}

/// Some room to grow, since the longest value so far is seldom the longest there will be.
std::int64_t length_limit(std::size_t longest) {
  return static_cast<std::int64_t>(std::bit_ceil(std::max(longest, shortest_limit)));
}

bool can_name_argument(const std::string& name) {
  return !name.empty() && name.size() <= limits::name_bytes && printable(name) == name;
}

/// The tool's rule one step further in, which is empty where the tool says nothing. Null stays null.
const toml::table* inside(const toml::table* wide, std::string_view key) {
  static const toml::table nothing;
  if (wide == nullptr) return nullptr;
  const auto* inner = (*wide)[key].as_table();
  return inner != nullptr ? inner : &nothing;
}

}  // namespace

toml::table& table_at(toml::table& parent, std::string_view key) {
  return *parent.emplace<toml::table>(key).first->second.as_table();
}

void Shape::add(const Value& value, std::size_t depth) {
  ++count_;
  kinds_ |= only(value.kind);
  if (value.kind == arguments::Kind::string) add_string(value);
  if (value.kind == arguments::Kind::object) add_members(value, depth);
  if ((only(value.kind) & policy::numbers) != 0) {
    min_ = std::min(min_, value.number);
    max_ = std::max(max_, value.number);
  }
  if (value.kind != arguments::Kind::array) return;
  longest_ = std::max(longest_, value.children.size());
  if (depth >= deepest_rule) return;
  for (const auto& item : value.children) {
    if (!items_) items_ = std::make_unique<Shape>();
    items_->add(item, depth + 1);
  }
}

void Shape::add_string(const Value& value) {
  longest_ = std::max(longest_, value.text.size());
  if (value.text.size() > longest_choice || value.reference != Id::none) choices_.reset();
  if (choices_) choices_->emplace(value.text);
  if (choices_ && choices_->size() > most_choices) choices_.reset();
  add_path(value.text);
  add_url(value.text);
}

void Shape::add_path(std::string_view text) {
  if (!folders_ || !path_fault(text).empty()) return folders_.reset();
  add_folder(*folders_, folder_of(normalise_path(text)));
  while (folders_->size() > few_folders && merge_closest(*folders_)) {
  }
  if (folders_->size() > most_roots) folders_ = std::set<std::string>{"/"};
}

void Shape::add_url(std::string_view text) {
  if (!domains_) return;
  const auto destination = policy::read_url(text);
  const auto entry =
      destination.host + (destination.default_port ? "" : ":" + std::to_string(destination.port));
  const auto domain = destination.fault.empty() ? policy::Domain::parse(entry) : std::nullopt;
  if (!domain || domain->wildcard || !domain->admits(destination)) return domains_.reset();
  domains_->insert(entry);
  if (domains_->size() > most_roots) domains_.reset();
}

void Shape::add_members(const Value& value, std::size_t depth) {
  for (const auto& member : value.children) {
    const std::string name(member.key);
    const auto is_alike = [&](const auto& known) {
      return strcasecmp(known.first.c_str(), name.c_str()) == 0;
    };
    if (!members_.contains(name)) {
      if (depth >= deepest_rule || members_.size() >= most_members || !can_name_argument(name) ||
          std::ranges::any_of(members_, is_alike)) {
        knows_all_members_ = false;
        continue;
      }
      members_[name] = std::make_unique<Shape>();
    }
    members_[name]->add(member, depth + 1);
  }
}

void Shape::draft(toml::table& rule, const toml::table* wide) const {
  rule.is_inline(true);
  // Where the values contradict what a person must approve, or a rule's structure, an operator must decide.
  const bool is_number = (kinds_ & ~policy::numbers) == 0;
  if ((rule.contains("approval_above") && !is_number) ||
      (rule.contains("items") && kinds_ != only(arguments::Kind::array)) ||
      (rule.contains("fields") && kinds_ != only(arguments::Kind::object))) {
    return;
  }
  if (const auto* asks = rule["approval"].as_array()) return draft_choices(rule, *asks);

  for (const auto* key : limit_keys) rule.erase(key);
  if (is_number) {
    draft_number(rule);
  } else if (kinds_ == only(arguments::Kind::string)) {
    draft_string(rule);
  } else if (kinds_ == only(arguments::Kind::boolean)) {
    rule.insert("type", "boolean");
  } else if (kinds_ == only(arguments::Kind::array)) {
    rule.insert("type", "array");
    rule.insert("max_length", length_limit(longest_));
    if (items_) items_->draft(table_at(rule, "items"), inside(wide, "items"));
  } else if (kinds_ == only(arguments::Kind::object)) {
    rule.insert("type", "object");
    if (knows_all_members_ && (wide == nullptr || wide->contains("fields"))) {
      draft_members(table_at(rule, "fields"), inside(wide, "fields"));
    }
  }
}

// Only a closed list keeps another spelling of a value from slipping past its approval.
void Shape::draft_choices(toml::table& rule, const toml::array& asks) const {
  if (kinds_ != only(arguments::Kind::string) || !choices_ || !asks.is_homogeneous<std::string>()) return;
  auto choices = *choices_;
  for (const auto& value : asks) choices.insert(value.as_string()->get());
  for (const auto* key : limit_keys) rule.erase(key);
  rule.insert("one_of", array_of(choices));
}

void Shape::draft_members(toml::table& rules, const toml::table* wide,
                          const std::function<bool(const std::string&)>& wanted) const {
  for (const auto& [name, member] : members_) {
    const auto is_alike = [&, &name = name](const auto& known) {
      return known.first != name && strcasecmp(known.first.data(), name.c_str()) == 0;
    };
    if ((wanted && !wanted(name)) || (wide != nullptr && !wide->contains(name))) continue;
    if (std::none_of(rules.begin(), rules.end(), is_alike))
      member->draft(table_at(rules, name), inside(wide, name));
  }
  for (auto&& [name, rule] : rules) {
    const auto member = members_.find(std::string(name.str()));
    if (member == members_.end() || member->second->count_ < count_)
      rule.as_table()->insert_or_assign("optional", true);
  }
}

void Shape::draft_string(toml::table& rule) const {
  if (folders_) {
    rule.insert("under", array_of(*folders_));
  } else if (domains_) {
    rule.insert("domains", array_of(*domains_));
  } else if (choices_ && count_ >= 2 * choices_->size()) {
    // Values that keep coming back look like an enum. Those seen once look like free text.
    rule.insert("one_of", array_of(*choices_));
  } else {
    rule.insert("type", "string");
    rule.insert("max_length", length_limit(longest_));
  }
}

void Shape::draft_number(toml::table& rule) const {
  const bool is_whole = kinds_ == only(arguments::Kind::integer);
  rule.insert("type", is_whole ? "integer" : "number");
  // Rounding outwards also keeps a fraction's last digit from mattering.
  for (const auto& [key, bound] : {std::pair{"min", std::floor(min_)}, {"max", std::ceil(max_)}}) {
    if (std::abs(bound) < 0x1p53) rule.insert(key, static_cast<std::int64_t>(bound));
  }
}

}  // namespace sealbus::audit
