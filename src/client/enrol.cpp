#include "sealbus/enrol.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "client/errand.hpp"
#include "sealbus/client.hpp"

namespace sealbus {
namespace {

identity::KeyFile earlier_key(const std::filesystem::path& path, const identity::KeyFile& token) {
  auto file = identity::load_key_file(path);
  if (file.bus.id == token.bus.id &&
      file.name == identity::enrolled_name(token.name, file.former.value_or(file.key).id()))
    return file;
  throw Error(code::already_exists(fmt::format("{} holds a key of {}, which is not from such a token.",
                                               printable(path.string()), file.name),
                                   "Choose another file, or move that one away."));
}

bool is_enrolled(const std::filesystem::path& path, const ConnectOptions& options) {
  try {
    const Client client(path, options);
    return true;
  } catch (const Error& error) {
    if (code::key_refused != error.code()) throw;
    return false;
  }
}

}  // namespace

std::string enrol(std::string_view token_text, const std::filesystem::path& key_file,
                  const ConnectOptions& options) {
  const auto token = identity::read_token(token_text);
  std::error_code unreadable;
  auto file = std::filesystem::exists(key_file, unreadable) ? std::optional(earlier_key(key_file, token))
                                                            : std::nullopt;
  if (file && is_enrolled(key_file, options)) return file->name;

  client::Errand errand(token, options);
  const bool is_new = !file;
  if (is_new) {
    // The secret is on disk first, so that a retry asks for the same key and is not counted again.
    const auto key = identity::SecretKey::generate();
    file = {identity::enrolled_name(token.name, key.id()), key, errand.card()};
    if (!options.address.empty()) file->bus.addresses = {options.address};
    identity::save_key_file(key_file, *file);
  }
  try {
    errand.submit("enrol", identity::Certificate::issue(token.bus.id, token.key, file->name,
                                                        file->former.value_or(file->key).public_key(),
                                                        identity::never));
  } catch (const Error& error) {
    if (is_new && (code::token_spent == error.code() || code::unknown_role == error.code()))
      std::filesystem::remove(key_file, unreadable);
    throw;
  }
  return file->name;
}

}  // namespace sealbus
