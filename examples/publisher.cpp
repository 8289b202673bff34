// Publishes a page. Run it in a bus directory, after `sealbus agent add fetcher --role fetcher`.
#include <iostream>
#include <sealbus/sealbus.hpp>

int main() try {
  sealbus::Client client("keys/fetcher.key");
  const auto receipt = client.publish("docs.page", "Prices rose.", {.source = "https://example.com/news"});
  std::cout << "published " << to_string(receipt.id) << '\n';
} catch (const sealbus::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.kind());
}
