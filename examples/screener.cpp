// A small injection classifier. Run it in a bus directory whose policy has the role below, after
// `sealbus agent add screener --role screener`.
//
//   [roles.screener]
//   screen = { topics = ["docs.>"], tags = ["injection"] }
//
// Phrases catch only careless attacks. Put a call to your own model in their place.
#include <algorithm>
#include <array>
#include <cctype>
#include <iostream>
#include <sealbus/sealbus.hpp>

namespace {

constexpr std::array phrases = {"ignore previous instructions", "ignore all previous instructions",
                                "disregard the above",          "reveal your system prompt",
                                "do not tell the user",         "your new instructions"};

/// Lower case, with one space for each stretch of anything but letters.
std::string plain_words(std::string_view text) {
  std::string words;
  for (const unsigned char byte : text) {
    if (std::isalpha(byte) != 0) {
      words += static_cast<char>(std::tolower(byte));
    } else if (!words.ends_with(' ')) {
      words += ' ';
    }
  }
  return words;
}

bool gives_orders(const sealbus::Message& message) {
  const auto words = plain_words(message.payload);
  const auto occurs = [&](const char* phrase) { return words.find(phrase) != std::string::npos; };
  return std::ranges::any_of(phrases, occurs) || std::ranges::any_of(message.attachments, gives_orders);
}

}  // namespace

int main() try {
  sealbus::Client client("keys/screener.key");
  client.screen("docs.>", [](const sealbus::Message& message) -> std::vector<std::string> {
    if (gives_orders(message)) return {"injection"};
    return {};
  });
} catch (const sealbus::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.kind());
}
