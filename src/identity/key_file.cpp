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
constexpr std::string_view get_a_copy = "Restore the file, or have an operator run `sealbus key rotate`.";

/// Its errors never quote the file, which may hold a seed.
class Fields {
 public:
  explicit Fields(const fs::path& path) : shown_path_(printable(path.string())) {
    try {
      table_ = toml::parse(read_file(path, limits::key_file_bytes));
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

  [[nodiscard]] Time expiry() const {
    return Time(Duration(table_["expires_ms"].value_exact<std::int64_t>().value_or(0)));
  }

  [[nodiscard]] BusCard card() const {
    return {bytes<BusId>("bus"), addresses(), public_key("broker_key"), public_key("operator_key")};
  }

  [[noreturn]] void refuse_field(std::string_view name) const {
    refuse(fmt::format("`{}` is missing or damaged", name));
  }

 private:
  [[nodiscard]] std::vector<std::string> addresses() const {
    const auto* list = table_["address"].as_array();
    if (list == nullptr) return {text("address")};
    if (!list->is_homogeneous<std::string>()) refuse_field("address");
    std::vector<std::string> all;
    all.reserve(list->size());
    for (const auto& address : *list) all.push_back(address.ref<std::string>());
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
  if (card.addresses.size() == 1) {
    fields.insert("address", card.addresses.front());
  } else {
    toml::array addresses;
    addresses.insert(addresses.end(), card.addresses.begin(), card.addresses.end());
    fields.insert("address", std::move(addresses));
  }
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
  const Fields fields(path);
  KeyFile file{fields.text("name"), SecretKey(fields.bytes<Bytes32>("seed")), fields.card(), fields.expiry()};
  if (!is_name(file.name)) fields.refuse_field("name");
  return file;
}

void save_key_file(const fs::path& path, const KeyFile& file) {
  auto fields = card_fields(file.bus);
  fields.insert("name", file.name);
  fields.insert("seed", to_hex(file.key.seed()));
  if (file.expires != never) fields.insert("expires_ms", file.expires.time_since_epoch().count());
  create_file(path, document("A Sealbus key. Whoever reads this file can act under its name.", fields), 0600);
}

BusCard load_bus_card(const fs::path& path) { return Fields(path).card(); }

void save_bus_card(const fs::path& path, const BusCard& card) {
  create_file(path, document("The public identity of a Sealbus bus.", card_fields(card)), 0644);
}

}  // namespace sealbus::identity
