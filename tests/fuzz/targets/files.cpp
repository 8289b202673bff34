// Key files, policies and sessions' scopes.
#include <unistd.h>

#include <fstream>

#include "base/limits.hpp"
#include "fuzz/target.hpp"
#include "identity/key_file.hpp"
#include "policy/load.hpp"

namespace sealbus::fuzz {
namespace {

namespace fs = std::filesystem;

struct Scratch {
  ~Scratch() { fs::remove(path); }
  fs::path path = fs::temp_directory_path() / ("sealbus-fuzz-" + std::to_string(::getpid()));
};

std::string saved(const identity::KeyFile& key) {
  const Scratch file;
  identity::save_key_file(file.path, key);
  return read_file(file.path, 2 * limits::key_file_bytes);
}

identity::KeyFile loaded(std::string_view text) {
  const Scratch file;
  std::ofstream(file.path) << text;
  fs::permissions(file.path, fs::perms::owner_read | fs::perms::owner_write);
  return identity::load_key_file(file.path);
}

constexpr identity::Bytes32 secret{0xa1, 0xb2, 0xc3, 0xd4, 0xe5, 0xf6};

Seeds key_seeds() {
  const auto other = identity::SecretKey(identity::Bytes32{1}).public_key();
  const identity::SecretKey key(secret);
  return {saved({"scout", key, {{7}, {"tcp://127.0.0.1:7466"}, other, other}}),
          saved({"a.b", key, {{7}, {"ipc://one", "ipc://two"}, other, other}, Time(Duration(5000))})};
}

bool check_key_file(std::string_view input) {
  std::optional<identity::KeyFile> key;
  try {
    key = loaded(input);
  } catch (const Error& error) {
    expect(code::invalid_key_file == error.code() || input.size() > limits::key_file_bytes,
           "a damaged key file is refused as one");
    expect(std::string_view(error.what()).find(identity::to_hex(secret).substr(0, 12)) == std::string::npos,
           "an error never quotes the seed");
    return false;
  }
  const auto again = loaded(saved(*key));
  expect(!key->bus.addresses.empty() && again.bus.addresses == key->bus.addresses &&
             again.name == key->name && again.key.id() == key->key.id() && again.expires == key->expires,
         "a key file reads back as it was saved");
  return true;
}

Seeds policy_seeds() {
  return {read_file(SEALBUS_SOURCE_DIR "/examples/research.toml", limits::policy_bytes), R"(
broker = {listen = "tcp://127.0.0.1:*", max_deliveries = 3}
retention = {payloads = "7d", lineage = "90d", max_size = "20GiB"}
detection.trust.crossing = 2
roles.a = {screen = {topics = ["docs.>"], tags = ["odd"]}, tools.pay.args.to.one_of = ["b", 1]}
tools.pay.args = {to = {}, all = {max_length = 3, items.fields.n = {min = 1, max = 5.5, approval_above = 2}}}
)"};
}

bool check_policy(std::string_view input) {
  const auto checked = policy::check_policy(input);
  const bool has_error = std::ranges::any_of(checked.findings, &policy::Finding::is_error);
  expect(has_error == !checked.policy, "a policy is applied exactly if it has no mistake");
  if (has_error) return false;
  for (const auto& [name, role] : checked.policy->roles) {
    for (const auto& [tool, grant] : role.tools)
      expect(checked.policy->tool(tool) != nullptr, "a granted tool exists");
    expect(checked.policy->tags.includes(role.taints), "the policy knows its roles' tags");
  }
  std::string windows = "\xef\xbb\xbf";
  for (const char c : without_bom(input)) {
    if (c == '\n' && windows.back() != '\r') windows += '\r';
    windows += c;
  }
  const auto again = policy::check_policy(windows);
  expect(again.policy && again.findings.size() == checked.findings.size(), "a BOM and CRLF change nothing");
  return true;
}

Seeds scope_seeds() {
  return {R"(max_commands = 20
tools.browse = {max_calls = 10, args.url.domains = ["canary.example"]}
tools.write.args = {path.under = ["/canary"], text.matches = 'canary[a-z]+', n = {min = 1, max = 2}}
)"};
}

bool check_scope(std::string_view input) {
  const auto scope = policy::load_scope(input);
  if (scope) return true;
  const auto& denial = scope.denial();
  expect(code::invalid_scope == denial.code && !denial.remedy.empty(),
         "a bad scope is refused with a remedy");
  expect((denial.reason + denial.remedy).find("canary") == std::string::npos,
         "a denial never quotes a scope");
  return false;
}

const Enlist key_files("key-files", {check_key_file, key_seeds});
const Enlist policies("policies", {check_policy, policy_seeds});
const Enlist scopes("scopes", {check_scope, scope_seeds});

}  // namespace
}  // namespace sealbus::fuzz
