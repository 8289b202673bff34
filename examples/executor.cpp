// Serves read_file. Run it in a bus directory, after `sealbus agent add worker --role worker`.
#include <iostream>
#include <sealbus/sealbus.hpp>

int main() try {
  sealbus::Client client("keys/worker.key");
  // open() stays beneath the folder that the policy grants, whatever links lie on the way.
  client.serve("read_file", [](const sealbus::Command& command) { return command.open("path").read(); });
} catch (const sealbus::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.kind());
}
