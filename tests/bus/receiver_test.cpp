#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

const fb::Goods& goods_in(const std::string& frame) {
  return *flatbuffers::GetRoot<fb::Response>(frame.data())->body_as_Delivery()->goods();
}

/// Takes a real delivery, and has a mock broker pass it on with changes. It holds one leaf of a larger tree,
/// with an attachment.
struct Tampering : News {
  Tampering() {
    RawClient sender(bus.add("writer"));
    RawClient eavesdropper(bus.add("reader"));
    REQUIRE(sender.hello() == "Welcome");
    REQUIRE(eavesdropper.hello() == "Welcome");
    eavesdropper.subscribe("news.wanted");

    const auto files = sender.tree(0, "news.other", {"spare"});
    sender.submit(sender.signed_frame(files));
    const auto file = sender.tree(1, "news.other", {"attached"});
    const Ref attachment{sender.submit(sender.signed_frame(file)), file.digests()[0]};
    auto tree = sender.tree(2, "news.other", numbered(5));
    wire::Builder builder;
    tree.add(wire::write_header(builder, {.subject = "news.wanted",
                                          .attachments = {&attachment, 1},
                                          .source = "https://example.com/signed"}),
             "sixteen of salt.", "genuine");
    sender.submit(sender.signed_frame(tree));

    eavesdropper.grant(1);
    REQUIRE(eavesdropper.outcome() == "Delivery");
    genuine = eavesdropper.last_frame();
  }

  Client connect() { return Client(bus.add("reader"), {.address = mock.endpoint()}); }

  Message receive(Client& client, const std::string& frame, std::string_view pattern = "news.wanted") {
    mock.deliver_next(frame);
    auto subscription = client.subscribe(pattern);
    return take(subscription);
  }

  void check_refuses(const std::vector<Field>& fields) {
    sweep(genuine, fields, [&](const std::string& changed) {
      // A client remembers the certificates and signatures that it has verified.
      auto client = connect();
      CHECK_FAILS("forged_delivery", receive(client, changed));
    });
  }

  /// The genuine frame, with changes to anything but its envelopes.
  std::string rebuilt(const std::function<void(fb::GoodsT&)>& change) const {
    fb::GoodsT goods;
    goods_in(genuine).UnPackTo(&goods);
    change(goods);
    wire::Builder builder;
    const auto pack = [&](const fb::BundleT& bundle) {
      std::vector<wire::Offset<fb::Parcel>> parcels;
      for (const auto& parcel : bundle.parcels) {
        const auto column = [&](const fb::ColumnT& native) {
          return wire::Column({reinterpret_cast<const char*>(native.data.data()), native.data.size()},
                              native.ends)
              .pack(builder);
        };
        const auto& batch = *parcel->batch;
        const std::vector stamps{fb::CreateStamp(builder, parcel->stamps[0].get())};
        parcels.push_back(
            fb::CreateParcelDirect(builder, parcel->first_id, parcel->time,
                                   fb::CreateBatch(builder, fb::CreateSeal(builder, batch.seal.get()),
                                                   column(*batch.headers), column(*batch.bodies)),
                                   &parcel->leaves, &parcel->proof, &stamps, &parcel->stamp_of));
      }
      const std::vector<wire::Offset<fb::Reference>> none;
      return fb::CreateBundleDirect(builder, &parcels, &none);
    };
    std::vector<wire::Offset<fb::Certificate>> certificates;
    certificates.reserve(goods.certificates.size());
    for (const auto& native : goods.certificates) {
      certificates.push_back(fb::CreateCertificate(builder, native.get()));
    }
    const auto packed =
        fb::CreateGoodsDirect(builder, &certificates, pack(*goods.messages), pack(*goods.attachments));
    return std::string(wire::response(builder, fb::CreateDelivery(builder, 1, packed)).bytes());
  }

  std::string genuine;
  MockBroker mock{bus, identity::load_key_file(bus.add("reader")).key.public_key()};
};

fb::ParcelT& message_in(fb::GoodsT& goods) { return *goods.messages->parcels[0]; }

}  // namespace

TEST_CASE_FIXTURE(Tampering, "a receiver refuses a changed byte in a message, its proof or its certificate") {
  const auto& parcel = *goods_in(genuine).messages()->parcels()->Get(0);
  const auto& certificate = *goods_in(genuine).certificates()->Get(0);
  auto fields = signed_fields(*parcel.batch());
  fields.insert(fields.end(), {{"proof", parcel.proof()->Data(), parcel.proof()->size() * sizeof(Digest)},
                               {"leaf", parcel.leaves()->data(), sizeof(wire::Leaf)},
                               {"certified name", certificate.name()->data(), certificate.name()->size()},
                               {"certified key", certificate.public_key()->data(), 64},
                               {"operator's signature", certificate.signature()->data(), 64}});
  check_refuses(fields);
}

TEST_CASE_FIXTURE(Tampering, "a receiver refuses a changed byte in an attachment") {
  check_refuses(signed_fields(*goods_in(genuine).attachments()->parcels()->Get(0)->batch()));
}

TEST_CASE_FIXTURE(Tampering, "a receiver refuses goods that do not add up") {
  using Change = std::function<void(fb::GoodsT&)>;
  const auto certify = [&](const char* signer, const char* name, Time expires) -> Change {
    return [=, this](fb::GoodsT& goods) {
      const auto key = identity::load_key_file(bus.directory().key_file(signer));
      const auto certified = wire::unpack(*goods.certificates[0]).value().key;
      *goods.certificates[0] =
          wire::to_native(identity::Certificate::issue(key.bus.id, key.key, name, certified, expires));
    };
  };
  const std::pair<std::string, Change> changes[] = {
      {"no certificate", [](auto& goods) { goods.certificates.clear(); }},
      {"certified by the broker", certify("broker", "writer", identity::never)},
      {"certified for another name", certify("operator", "reader", identity::never)},
      {"expired before the message", certify("operator", "writer", time_at(1))},
      {"a changed expiry", [](auto& goods) { goods.certificates[0]->expires = INT64_MAX; }},
      {"a short proof", [](auto& goods) { message_in(goods).proof.pop_back(); }},
      {"a long proof", [](auto& goods) { message_in(goods).proof.emplace_back(); }},
      {"no stamp", [](auto& goods) { message_in(goods).stamp_of = {1}; }},
      {"the broker as sender", [](auto& goods) { message_in(goods).batch->seal->sender = "broker"; }},
      {"no attachment", [](auto& goods) { goods.attachments->parcels.clear(); }},
      {"another genuine message as the attachment",
       [](auto& goods) {
         auto& attachment = *goods.attachments->parcels[0];
         const auto id = attachment.first_id;
         attachment = message_in(goods);
         attachment.first_id = id - attachment.leaves[0];
       }},
  };
  for (const auto& change : changes) {
    INFO(change.first);
    auto client = connect();
    CHECK_FAILS("forged_delivery", receive(client, rebuilt(change.second)));
  }
}

TEST_CASE_FIXTURE(Tampering, "a receiver takes a genuine message, but only where it belongs") {
  auto client = connect();
  CHECK_FAILS("forged_delivery", receive(client, genuine, "news.other"));

  const auto message =
      receive(client, rebuilt([](auto& goods) { message_in(goods).stamps[0]->source = "file:///trusted"; }));
  CHECK(message.payload == "genuine");
  CHECK(message.attachments.at(0).payload == "attached");
  CHECK(message.source == "https://example.com/signed");
}
