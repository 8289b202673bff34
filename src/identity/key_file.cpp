#include "identity/key_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::identity {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;
constexpr std::string_view token_prefix = "sealbus-token:";
constexpr std::string_view get_a_copy = "Restore the file, or have an operator run `sealbus key rotate`.";

/// Its errors never quote the file, which may hold a seed.
class Fields {
 public:
  explicit Fields(const fs::path& path)
      : Fields(printable(path.string()), read_file(path, limits::key_file_bytes)) {}

  Fields(std::string shown, std::string_view text) : shown_path_(std::move(shown)) {
    try {
      table_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(fmt::format("line {} is not UTF-8 TOML", error.source().begin.line));
    }
    const auto version = table_["format"].value_exact<std::int64_t>();
    if (version > format_version) refuse("its format is newer than this program", "Upgrade Sealbus.");
    if (version != format_version) refuse_field("format");
  }

  [[nodiscard]] std::string text(std::string_view name) const {
    auto value = table_[name].value_exact<std::string>();
    if (!value) refuse_field(name);
    return std::move(*value);
  }

  template <typename Bytes>
  [[nodiscard]] Bytes bytes(std::string_view name) const {
    Bytes value{};
    if (!from_hex(text(name), value)) refuse_field(name);
    return value;
  }

  [[nodiscard]] KeyFile key_file() const {
    KeyFile file{text("name"), SecretKey(bytes<Bytes32>("seed")), card(),
                 Time(Duration(table_["expires_ms"].value_exact<std::int64_t>().value_or(0)))};
    if (!is_name(file.name)) refuse_field("name");
    if (table_.contains("former_seed")) file.former.emplace(bytes<Bytes32>("former_seed"));
    return file;
  }

  [[nodiscard]] BusCard card() const {
    BusCard card{bytes<BusId>("bus"), texts("address"), public_key("broker_key"), public_key("operator_key")};
    if (!table_.contains("successions")) return card;
    const auto listed = texts("successions");
    card.successions = parse_successions(listed);
    if (card.successions.size() != listed.size()) refuse_field("successions");
    return card;
  }

  [[noreturn]] void refuse_field(std::string_view name) const {
    refuse(fmt::format("`{}` is missing or damaged", name));
  }

 private:
  /// One string, or a list of at least one.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const {
    const auto* list = table_[name].as_array();
    if (list == nullptr) return {text(name)};
    if (!list->is_homogeneous<std::string>()) refuse_field(name);
    std::vector<std::string> all;
    all.reserve(list->size());
    for (const auto& item : *list) all.push_back(item.ref<std::string>());
    return all;
  }

  [[nodiscard]] PublicKey public_key(std::string_view name) const {
    const auto key = PublicKey::from_bytes(bytes<std::array<std::uint8_t, 64>>(name));
    return key.value();
  }

  [[noreturn]] void refuse(std::string_view cause, std::string_view cure = get_a_copy) const {
    throw Error(
        code::invalid_key_file(fmt::format("Cannot use {}: {}.", shown_path_, cause), std::string(cure)));
  }

  std::string shown_path_;
  toml::table table_;
};

toml::table card_fields(const BusCard& card) {
  toml::table fields{{"format", format_version},
                     {"bus", to_hex(card.id)},
                     {"broker_key", card.broker_key.hex()},
                     {"operator_key", card.operator_key.hex()}};
  const auto insert = [&](std::string_view name, const std::vector<std::string>& texts) {
    toml::array list;
    list.insert(list.end(), texts.begin(), texts.end());
    if (!texts.empty()) fields.insert_or_assign(name, std::move(list));
  };
  insert("address", card.addresses);
  if (card.addresses.size() == 1) fields.insert_or_assign("address", card.addresses.front());
  insert("successions", card.succession_texts());
  return fields;
}

toml::table key_fields(const KeyFile& file) {
  auto fields = card_fields(file.bus);
  fields.insert("name", file.name);
  fields.insert("seed", to_hex(file.key.seed()));
  if (file.former) fields.insert("former_seed", to_hex(file.former->seed()));
  if (file.expires != never) fields.insert("expires_ms", file.expires.time_since_epoch().count());
  return fields;
}

std::string document(std::string_view heading, const toml::table& fields) {
  std::ostringstream text;
  text << "# " << heading << '\n' << fields << '\n';
  return text.str();
}

void require_private(const fs::path& path) {
  std::error_code error;
  const auto status = fs::status(path, error);
  const auto shown = printable(path.string());
  if (error) {
    throw Error(
        code::invalid_key_file(fmt::format("Cannot read the key file {}: {}.", shown, error.message()),
                               "Check the path, or make the key with `sealbus agent add`."));
  }
  if ((status.permissions() & (fs::perms::others_all | fs::perms::group_write)) != fs::perms::none) {
    throw Error(code::invalid_key_file(
        fmt::format("The key file {} is readable or writable by other users (mode {:04o}).", shown,
                    static_cast<unsigned>(status.permissions())),
        fmt::format("Run `chmod 600 {}`, and rotate the key if anyone may have read it.", shown)));
  }
}

}  // namespace

KeyFile load_key_file(const fs::path& path) {
  require_private(path);
  return Fields(path).key_file();
}

void save_key_file(const fs::path& path, const KeyFile& file) {
  create_file(path,
              document("A Sealbus key. Whoever reads this file can act under its name.", key_fields(file)),
              0600);
}

std::string write_token(const KeyFile& token) {
  return std::string(token_prefix) + to_base64(document("A Sealbus token.", key_fields(token)));
}

bool looks_like_token(std::string_view text) { return text.starts_with(token_prefix); }

KeyFile read_token(std::string_view text) {
  // Mail and terminals wrap long lines.
  std::string line(without_bom(text));
  std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const auto decoded = looks_like_token(line) ? from_base64(line.substr(token_prefix.size())) : std::nullopt;
  try {
    if (auto token = Fields("the token", decoded.value_or("")).key_file(); token.name.ends_with(token_suffix))
      return token;
  } catch (const Error&) {
    // Its cure is not a key file's.
  }
  throw Error(code::invalid_key_file(
      "The token is empty, cut short or not a token.",
      fmt::format("Give all that `sealbus token new` printed, from \"{}\" on.", token_prefix)));
}

BusCard load_bus_card(const fs::path& path) { return Fields(path).card(); }

void save_bus_card(const fs::path& path, const BusCard& card) {
  create_file(path, document("The public identity of a Sealbus bus.", card_fields(card)), 0644);
}

}  // namespace sealbus::identity
