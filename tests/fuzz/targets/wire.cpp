// Requests as the broker reads them, responses as the SDK does, and the headers in both.
#include "client/opener.hpp"
#include "fuzz/target.hpp"
#include "wire/runs.hpp"

namespace sealbus::fuzz {
namespace {

Seeds header_seeds() {
  const std::vector<Ref> refs{{Id{1000}, Digest{1}}, {Id{2003}, Digest{2}}};
  const std::vector<std::string> tags{"web", "internal"};
  const std::vector<wire::Draft> drafts{
      {.subject = "docs.new", .tags = tags, .source = "https://example.com/"},
      {.type = Type::user_request,
       .subject = "tasks.é",
       .session = Id{3000},
       .expects_reply = true,
       .traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"},
      {.type = Type::tool_result,
       .subject = "browse",
       .parents = refs,
       .is_reply = true,
       .failed = true,
       .media_type = "text/plain"},
      {.type = Type::system_command,
       .subject = "pay",
       .attachments = refs,
       .deadline = time_at(5000),
       .idempotency_key = "invoice-7",
       .reason = "It is due."},
      {.type = Type::control, .subject = "status"}};
  wire::Builder builder;
  Seeds seeds;
  seeds.reserve(drafts.size());
  for (const auto& draft : drafts) seeds.emplace_back(wire::write_header(builder, draft));
  return seeds;
}

std::vector<Ref> refs_of(std::span<const fb::Binding> bindings) {
  std::vector<Ref> refs;
  refs.reserve(bindings.size());
  for (const auto& binding : bindings) refs.push_back({Id{binding.id()}, wire::digest_of(binding.digest())});
  return refs;
}

std::string rewritten(const wire::Header& header) {
  std::vector<std::string> tags(header.tag_count());
  for (std::size_t index = 0; index < tags.size(); ++index) tags[index] = header.tag(index);
  const auto parents = refs_of(header.parents());
  const auto attachments = refs_of(header.attachments());
  wire::Builder builder;
  return std::string(wire::write_header(
      builder,
      {header.type(), header.subject(), parents, attachments, tags, header.session(), header.is_reply(),
       header.expects_reply(), header.failed(), header.deadline(), header.source(),
       std::string(header.traceparent()), header.idempotency_key(), header.media_type(), header.reason()}));
}

bool check_header(std::string_view input) {
  const wire::Buffer aligned{std::string(input)};
  if (wire::Header::check(aligned.bytes())) return false;
  const wire::Header header(aligned.bytes());
  const bool is_message = header.type() != Type::system_command && header.type() != Type::tool_result;
  expect(is_message || !header.has_topic(), "commands and results have no topic");
  expect(!header.is_reply() || !header.parents().empty(), "a reply names what it answers");

  const wire::Buffer again(rewritten(header));
  expect(!wire::Header::check(again.bytes()), "an accepted header is accepted in the SDK's layout too");
  expect(rewritten(wire::Header(again.bytes())) == again.bytes(), "a header reads back as it was written");
  return true;
}

/// The one tree that the key of `scout` has ever signed.
struct Genuine {
  Genuine() {
    const auto headers = header_seeds();
    for (std::size_t leaf = 0; leaf < 6; ++leaf)
      tree.add(headers[leaf % 3], "sixteen of salt.", payload(leaf));
    seal = tree.seal(bus.id, "scout", key);
  }
  static std::string payload(std::size_t leaf) { return "message " + std::to_string(leaf); }

  identity::SecretKey key{identity::Bytes32{1}};
  identity::SecretKey operator_key{identity::Bytes32{2}};
  identity::BusCard bus{
      {7}, {"ipc://bus"}, identity::SecretKey(identity::Bytes32{3}).public_key(), operator_key.public_key()};
  wire::BatchBuilder tree{Id{9000}, 5};
  wire::Seal seal;
};

const Genuine& genuine() {
  static const Genuine once;
  return once;
}

Seeds request_seeds() {
  const wire::Runs runs{{1000, 1005}, {3000, 3001}};
  wire::Builder builder;
  const auto frame = [&](auto body) { return std::string(wire::request(builder, body).bytes()); };
  return {frame(genuine().tree.pack(builder, genuine().seal)), frame(fb::CreateHello(builder, 1, 9000)),
          frame(fb::CreateSubscribeDirect(builder, 1, "docs.>", nullptr, "group", 1000, &runs, &runs)),
          frame(fb::CreateFlowDirect(builder, 1, 10, 1000, &runs, &runs))};
}

void check_runs(std::span<const fb::Run> first, std::span<const fb::Run> second) {
  const auto runs = wire::normalized(first, second);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    expect(runs[index].first() < runs[index].end() &&
               (index == 0 || runs[index - 1].end() < runs[index].first()),
           "normalised runs ascend and do not touch");
  }
  for (const auto& run : first) {
    expect(run.first() >= run.end() ||
               (wire::contains(runs, Id{run.first()}) && wire::contains(runs, Id{run.end() - 1})),
           "normalising loses no id");
  }
}

bool check_request(std::string_view input) {
  const wire::Buffer frame{std::string(input)};
  const auto* request = wire::read_request(frame);
  if (request == nullptr) return false;
  if (const auto* flow = request->body_as_Flow())
    check_runs(wire::view(flow->done()), wire::view(flow->failed()));
  if (const auto* feed = request->body_as_Subscribe())
    check_runs(wire::view(feed->held()), wire::view(feed->done()));
  const auto* batch = request->body_as_Batch();
  if (batch == nullptr) return true;

  const auto& truth = genuine();
  if (!wire::verify_batch(*batch, truth.bus.id, truth.key.public_key())) return false;
  expect(wire::Seal::unpack(*batch->seal()).signed_bytes({}, {}) == truth.seal.signed_bytes({}, {}),
         "a seal that verifies is the signed one");
  for (std::size_t leaf = 0; leaf < truth.tree.size(); ++leaf) {
    expect(wire::Column(*batch->headers())[leaf] == truth.tree.headers()[leaf] &&
               wire::Column(*batch->bodies())[leaf] == truth.tree.bodies()[leaf],
           "an envelope that verifies is the signed one");
  }
  return true;
}

std::string delivery(const std::vector<wire::Leaf>& leaves) {
  const auto& truth = genuine();
  wire::Builder builder;
  const auto batch =
      fb::CreateBatch(builder, truth.seal.pack(builder), truth.tree.headers().pack(builder, leaves),
                      truth.tree.bodies().pack(builder, leaves));
  const std::vector stamps{fb::CreateStamp(builder, wire::pack(builder, std::vector<std::string>{"web"}))};
  const std::vector parcels{fb::CreateParcel(
      builder, 12000, 1, batch, builder.CreateVector(leaves),
      wire::pack(builder, wire::MerkleTree(truth.tree.digests()).proof(leaves)), builder.CreateVector(stamps),
      builder.CreateVector(std::vector<std::uint16_t>(leaves.size())))};
  const auto binding = wire::bind(Id{4000}, Digest{4});
  const std::vector references{fb::CreateReferenceDirect(builder, &binding, "planner")};
  const auto certificate = wire::to_native(
      identity::Certificate::issue(truth.bus.id, truth.operator_key, "scout", truth.key.public_key(), {}));
  const std::vector certificates{fb::CreateCertificate(builder, &certificate)};
  const auto bundle = fb::CreateBundleDirect(builder, &parcels, &references);
  const auto goods = fb::CreateGoodsDirect(builder, &certificates, bundle, bundle);
  return std::string(wire::response(builder, fb::CreateDelivery(builder, 1, goods)).bytes());
}

Seeds response_seeds() { return {delivery({0, 1, 2, 3, 4, 5}), delivery({1, 4})}; }

bool check_response(std::string_view input) {
  const wire::Buffer frame{std::string(input)};
  const auto* response = wire::read_response(frame);
  if (response == nullptr || response->body_as_Delivery() == nullptr) return false;
  const auto& truth = genuine();
  const auto& goods = *response->body_as_Delivery()->goods();
  client::Opener opener(truth.bus);
  opener.learn(goods);
  try {
    const auto verified = opener.open(frame, goods);
    for (const auto& entry : verified.messages) {
      const auto message = verified.message(entry);
      const auto digests = truth.tree.digests();
      const std::size_t leaf = std::find(digests.begin(), digests.end(), message.digest) - digests.begin();
      expect(message.withheld ? message.payload.empty()
                              : leaf < digests.size() && message.sender == "scout" &&
                                    message.payload == Genuine::payload(leaf),
             "a receiver shows only what its sender signed");
    }
    return true;
  } catch (const Error& error) {
    expect(code::forged_delivery == error.code(), "a bad delivery is refused as forged");
    return false;
  }
}

const Enlist envelopes("envelopes", {check_header, header_seeds});
const Enlist requests("requests", {check_request, request_seeds});
const Enlist responses("responses", {check_response, response_seeds});

}  // namespace
}  // namespace sealbus::fuzz
