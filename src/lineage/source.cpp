#include "lineage/source.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <idn2.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace sealbus::lineage {
namespace {

constexpr auto npos = std::string::npos;

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

/// Browsers drop controls and spaces at either end, and tabs and line ends anywhere.
std::string stripped(std::string_view text) {
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  std::string kept(text);
  std::erase_if(kept, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  return kept;
}

std::string unescaped(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
  return plain ? std::string(plain.get(), size) : text;
}

/// In lower-case ASCII, with no final dot, and with an address in its usual notation.
std::string plain_host(const std::string& spelled) {
  auto host = lower_case(unescaped(spelled));
  char* found = nullptr;
  if (idn2_to_ascii_8z(host.c_str(), &found, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) == IDN2_OK ||
      idn2_to_ascii_8z(host.c_str(), &found, IDN2_NFC_INPUT | IDN2_TRANSITIONAL) == IDN2_OK) {
    host = std::unique_ptr<char, decltype(&idn2_free)>(found, idn2_free).get();
  }
  while (host.ends_with('.')) host.pop_back();
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, ("http://" + host).c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_HOST, &found, 0) != CURLUE_OK) {
    return host;
  }
  return std::unique_ptr<char, decltype(&curl_free)>(found, curl_free).get();
}

std::string plain_path(const std::string& spelled) {
  return std::filesystem::path("/./" + unescaped(spelled)).lexically_normal().string();
}

std::string_view without_last_slash(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('/') ? 1 : 0));
}

}  // namespace

bool has_scheme(std::string_view text) {
  static const RE2 scheme(R"((?i)^(?:https?:|[a-z][a-z0-9+.-]*:[/\\]))", RE2::Latin1);
  return text.find(':') != npos && RE2::PartialMatch(stripped(text), scheme);
}

Source::Source(std::string_view text) {
  const auto plain = stripped(text);
  auto as_browsers_read = plain;
  std::ranges::replace(as_browsers_read, '\\', '/');
  read_as_url(as_browsers_read);
  if (as_browsers_read != plain) read_as_url(plain);
  if (readings_.empty()) readings_.push_back({{}, plain});
}

// A URL parser refuses spellings that some client would fetch, so this only cuts the text into its parts.
void Source::read_as_url(const std::string& text) {
  static const RE2 parts(R"((?is)(?:https?:/*|([a-z][a-z0-9+.-]*)://|//)?(?:[^/?#]*@)?)"
                         R"((\[[^\]/?#]*\]|[^:/?#]+)(?::0*(\d*))?(/[^?#]*)?(?:\?([^#]*))?(?:#.*)?)",
                         RE2::Latin1);
  std::string scheme;
  std::string host;
  std::string port;
  std::string path;
  std::string query;
  if (!RE2::FullMatch(text, parts, &scheme, &host, &port, &path, &query)) return;
  // Without a scheme, only a name with a dot is taken for a host.
  if (!has_scheme(text) && (host.find('.') == npos || host.find(' ') != npos)) return;
  host = plain_host(host);
  if (scheme.empty() && (port == "80" || port == "443")) port.clear();
  auto whole = fmt::format("{}://{}{}{}{}{}{}", lower_case(scheme), host, port.empty() ? "" : ":", port,
                           plain_path(path), query.empty() ? "" : "?", unescaped(query));
  readings_.push_back({std::move(host), std::move(whole)});
}

bool Source::is_under(const fb::RecallOpenedT& recall) const {
  const std::string_view pattern = recall.pattern;
  return std::ranges::any_of(readings_, [&](const Reading& reading) {
    if (recall.what == fb::Recalled::domain) {
      const auto& host = reading.host;
      return host == pattern || (host.ends_with(pattern) && host[host.size() - pattern.size() - 1] == '.');
    }
    return without_last_slash(reading.whole) == without_last_slash(pattern) ||
           (recall.what == fb::Recalled::prefix && reading.whole.starts_with(pattern));
  });
}

Result<std::string> Source::pattern(fb::Recalled what, std::string_view text) {
  if (stripped(text).empty() || text.size() > limits::source_bytes) {
    return code::invalid_input(fmt::format("A source has from 1 to {} bytes.", limits::source_bytes),
                               "Give one that a trace shows.");
  }
  if (what != fb::Recalled::domain) return Source(text).readings_.front().whole;
  if (text.starts_with("*.")) text.remove_prefix(2);
  auto host =
      Source(has_scheme(text) ? std::string(text) : "https://" + std::string(text)).readings_.front().host;
  if (!host.empty() && host.find_first_of(" *") == npos && !host.starts_with('.')) return host;
  return code::invalid_input(fmt::format("\"{}\" has no domain.", printable(text)),
                             "Give a name such as example.com, or a URL.");
}

std::vector<Source> redirects_of(state::State& state, Id command) {
  std::vector<Source> sources;
  for (const auto& edge : state.indexes.edges_from(state::entry_of(command))) {
    if (edge.parent != command) continue;
    const auto order = state.log.at(edge.child);
    if (order.header().type() != Type::control || order.header().subject() != "redirect" ||
        order.ruling().verdict != state::Verdict::allowed) {
      continue;
    }
    const auto asked =
        nlohmann::json::parse(state.log.bodies(*order.tree).payload(order.leaf), nullptr, false);
    if (asked.contains("url")) sources.emplace_back(asked["url"].get<std::string>());
  }
  return sources;
}

std::vector<Source> sources_of(state::State& state, const state::Logged& message) {
  const auto header = message.header();
  std::vector<Source> sources;
  if (header.type() == Type::control) return sources;
  if (header.type() == Type::tool_result && message.ruling().verdict == state::Verdict::allowed) {
    sources = redirects_of(state, header.answered());
  }
  if (!header.source().empty()) sources.emplace_back(header.source());
  if (!message.ruling().source.empty()) sources.emplace_back(message.ruling().source);
  return sources;
}

}  // namespace sealbus::lineage
