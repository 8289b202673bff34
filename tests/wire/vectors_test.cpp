#include <doctest/doctest.h>

#include <fstream>
#include <map>
#include <sstream>

#include "wire/batch.hpp"
#include "wire/frame.hpp"

using namespace sealbus;
using namespace sealbus::identity;

namespace {

/// The `name = hex` lines of a page's `vectors` blocks. An indented line continues the value.
class Vectors {
 public:
  Vectors() {
    for (const auto* page : {"wire-format.md", "protocol.md"}) {
      std::ifstream file(std::string(SEALBUS_SOURCE_DIR "/docs/") + page);
      bool inside = false;
      std::string name;
      for (std::string line; std::getline(file, line);) {
        if (line.starts_with("```")) inside = line == "```vectors";
        if (!inside || line.empty() || line.starts_with("```")) continue;
        std::istringstream words(line);
        std::string word;
        if (line[0] != ' ') words >> name >> word;
        while (words >> word) values_[name] += word;
      }
    }
  }

  [[nodiscard]] std::string bytes(const std::string& name) const {
    std::string value(values_.at(name).size() / 2, '\0');
    REQUIRE(from_hex(values_.at(name), {reinterpret_cast<std::uint8_t*>(value.data()), value.size()}));
    return value;
  }

  template <typename Array>
  [[nodiscard]] Array array(const std::string& name) const {
    Array value{};
    REQUIRE(from_hex(values_.at(name), value));
    return value;
  }

  template <typename Bytes>
  void check(const std::string& name, const Bytes& computed) const {
    INFO(name);
    const auto* data = reinterpret_cast<const std::uint8_t*>(computed.data());
    CHECK(to_hex({data, computed.size() * sizeof computed[0]}) == values_.at(name));
  }

 private:
  std::map<std::string, std::string> values_;
};

struct Documented : Vectors {
  BusId bus = array<BusId>("bus");
  SecretKey agent{array<Bytes32>("agent_seed")};
};

}  // namespace

TEST_CASE_FIXTURE(Documented, "the documented keys and certificate") {
  check("agent_public", agent.public_key().bytes());
  check("agent_curve_secret", agent.curve_secret());
  CHECK(to_string(agent.id()) == to_hex(array<std::array<std::uint8_t, 8>>("agent_key_id")));
  const SecretKey operator_key(array<Bytes32>("operator_seed"));
  check("certificate_signature",
        Certificate::issue(bus, operator_key, "scout", agent.public_key(), time_at(1'900'000'000'000))
            .signature);
}

TEST_CASE_FIXTURE(Documented, "the documented tree") {
  const auto header = bytes("header");
  const auto salt = bytes("salt");
  REQUIRE_FALSE(wire::Header::check(header));
  CHECK(wire::Header(header).subject() == "news.a");
  check("payload_digest_0", wire::payload_digest(salt + "message 0"));

  wire::BatchBuilder batch(Id{7000}, 3);
  for (int leaf = 0; leaf < 5; ++leaf) batch.add(header, salt, "message " + std::to_string(leaf));
  const wire::MerkleTree tree(batch.digests());
  const auto seal = batch.seal(bus, "scout", agent);
  check("leaves", batch.digests());
  check("root", tree.root());
  check("proof_of_1", tree.proof(std::array<wire::Leaf, 1>{1}));
  check("proof_of_4", tree.proof(std::array<wire::Leaf, 1>{4}));
  check("signed_bytes", seal.signed_bytes(bus, tree.root()));
  check("signature", seal.signature);
}

TEST_CASE_FIXTURE(Documented, "the documented frames") {
  const wire::Buffer hello(bytes("hello_frame"));
  const wire::Buffer batch(bytes("batch_frame"));
  REQUIRE((wire::read_request(hello) != nullptr && wire::read_request(batch) != nullptr));
  CHECK(wire::read_request(hello)->body_as_Hello()->version() == wire::protocol_version);
  const auto digests =
      wire::verify_batch(*wire::read_request(batch)->body_as_Batch(), bus, agent.public_key());
  REQUIRE(static_cast<bool>(digests));
  CHECK(to_hex(digests->at(0)) == to_hex(array<std::array<std::uint8_t, 5 * 32>>("leaves")).substr(0, 64));
}
