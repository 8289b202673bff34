// Reports on each page. Run it in a bus directory, after `sealbus agent add analyst --role analyst`.
#include <iostream>
#include <sealbus/sealbus.hpp>

int main() try {
  sealbus::Client client("keys/analyst.key");
  for (const auto& page : client.subscribe("docs.>", {.group = "analysts", .from = sealbus::from_start})) {
    client.publish("reports.size", std::to_string(page.payload.size()), {.parents = {page}});
    std::cout << "reported on " << to_string(page.id) << " from " << page.sender << std::endl;
  }
} catch (const sealbus::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.kind());
}
