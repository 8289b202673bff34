#include "identity/key_file.hpp"

#include <fstream>

#include "base/text.hpp"
#include "support/bus.hpp"

using namespace sealbus;
using namespace sealbus::identity;
using namespace sealbus::test;
namespace fs = std::filesystem;

namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

struct Saved {
  Saved() {
    save_key_file(path, file);
    text = read_file(path, 4096);
  }

  [[nodiscard]] KeyFile load(std::string_view content) const {
    std::ofstream(path, std::ios::binary) << content;
    return load_key_file(path);
  }

  TempDir temp;
  fs::path path = temp.path() / "clé d'agent.key";
  KeyFile file{"scout",
               SecretKey::generate(),
               {{1, 2, 3},
                {"tcp://127.0.0.1:7466"},
                SecretKey::generate().public_key(),
                SecretKey::generate().public_key()},
               Time(1234ms)};
  std::string text;
};

}  // namespace

TEST_CASE_FIXTURE(Saved, "a key file reads the same with a BOM and CRLF") {
  for (const auto& content : {text, "\xef\xbb\xbf" + replaced(text, "\n", "\r\n")}) {
    const auto loaded = load(content);
    CHECK(
        (loaded.name == file.name && loaded.key.seed() == file.key.seed() && loaded.expires == file.expires));
    CHECK((loaded.bus.id == file.bus.id && loaded.bus.addresses == file.bus.addresses &&
           loaded.bus.broker_key == file.bus.broker_key && loaded.bus.operator_key == file.bus.operator_key));
  }
}

TEST_CASE_FIXTURE(Saved, "a key file is private, and never replaced") {
  CHECK(fs::status(path).permissions() == fs::perms{0600});
  CHECK_FAILS("already_exists", save_key_file(path, file));
  for (const unsigned mode : {0644, 0604, 0602, 0620}) {
    fs::permissions(path, static_cast<fs::perms>(mode));
    const auto error = error_of([&] { load_key_file(path); });
    CHECK(error.code() == "invalid_key_file");
    CHECK(error.denial().remedy.find("chmod 600") != std::string::npos);
  }
  for (const unsigned mode : {0400, 0640}) {
    fs::permissions(path, static_cast<fs::perms>(mode));
    CHECK(load_key_file(path).name == "scout");
  }
}

TEST_CASE_FIXTURE(Saved, "a damaged key file is refused with its cause, and is never quoted") {
  const auto seed = to_hex(file.key.seed());
  const std::pair<std::string, std::string> cases[] = {
      {"", "`format`"},
      {text.substr(0, text.find(seed) + 60), "not UTF-8 TOML"},
      {std::string("\xff\xfe#\0 \0", 6), "not UTF-8 TOML"},
      {replaced(text, seed, seed.substr(2)), "`seed`"},
      {replaced(text, seed, seed.substr(0, 63) + "g"), "`seed`"},
      {replaced(text, "scout", "../scout"), "`name`"},
      {replaced(text, "broker_key", "broker"), "`broker_key`"},
      {replaced(text, "format = 1", "format = 2"), "newer"},
  };
  for (const auto& test : cases) {
    const auto error = error_of([&] { static_cast<void>(load(test.first)); });
    const std::string said = error.what();
    INFO(said);
    CHECK(error.code() == "invalid_key_file");
    CHECK(said.find(test.second) != std::string::npos);
    CHECK(said.find(seed.substr(2, 16)) == std::string::npos);
  }
  CHECK_FAILS("invalid_key_file", load_key_file(temp.path() / "absent.key"));
}

TEST_CASE("a public key of small order is not accepted") {
  const auto honest = SecretKey::generate().public_key().hex();
  CHECK(PublicKey::parse(honest));
  CHECK_FALSE(PublicKey::parse("01" + std::string(62, '0') + honest.substr(64)));
  CHECK_FALSE(PublicKey::parse(honest.substr(2)));
}
