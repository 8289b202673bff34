#include <map>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "client/exchange.hpp"
#include "client/feed.hpp"
#include "sealbus/client.hpp"

namespace sealbus {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

/// How long a verdict may wait for others to share its signature and its sync.
constexpr Duration gathering_time = 20ms;
constexpr Duration receipt_timeout = 3s;

/// Verdicts that the broker has not heard yet.
class Verdicts {
 public:
  Verdicts(client::Connection& connection, client::Feed& feed, std::string_view pattern)
      : connection_(connection), feed_(feed), pattern_(pattern) {}

  [[nodiscard]] bool empty() const { return messages_.empty(); }
  [[nodiscard]] bool is_due() const {
    return messages_.size() >= limits::verdicts || client::Clock::now() >= due_;
  }

  void add(Id message, std::vector<std::string> tags, client::Instant begun) {
    if (empty()) due_ = begun + gathering_time;
    messages_.push_back(message);
    by_tags_[std::move(tags)].push_back(to_string(message));
  }

  void send() {
    if (empty()) return;
    auto verdicts = json::array();
    for (const auto& [tags, ids] : std::exchange(by_tags_, {}))
      verdicts.push_back({{"tags", tags}, {"ids", ids}});
    const json arguments{{"pattern", pattern_}, {"verdicts", std::move(verdicts)}};
    try {
      client::order(connection_, "screen", arguments.dump(-1, ' ', false, json::error_handler_t::replace),
                    {.timeout = receipt_timeout});
    } catch (const Error& error) {
      // After an outage the order is sent again by itself, and a quarantine has taken the messages back.
      if (code::timed_out != error.code() && code::quarantined != error.code()) throw;
    }
    for (const Id message : std::exchange(messages_, {})) feed_.settle(message, true);
  }

 private:
  client::Connection& connection_;
  client::Feed& feed_;
  std::string pattern_;
  std::vector<Id> messages_;
  std::map<std::vector<std::string>, std::vector<std::string>> by_tags_;
  client::Instant due_;
};

}  // namespace

void Client::screen(std::string_view pattern, const ScreenHandler& handler, const std::stop_token& stop) {
  client::Feed feed(connection_, client::Feed::Kind::screening, pattern, {.manual_ack = true});
  const std::stop_callback on_stop(stop, [&] { feed.wind_down(); });
  Verdicts verdicts(*connection_, feed, pattern);
  while (!stop.stop_requested()) {
    const bool is_gathering = !verdicts.empty();
    const auto message = feed.next(is_gathering ? std::optional(0ms) : std::nullopt);
    if (!message && !is_gathering) break;
    if (message) {
      const auto begun = client::Clock::now();
      try {
        verdicts.add(message->id, handler(*message), begun);
      } catch (const std::exception&) {
        feed.settle(message->id, false);
      }
    }
    if (!message || verdicts.is_due()) verdicts.send();
  }
  verdicts.send();
  feed.close(true);
}

}  // namespace sealbus
