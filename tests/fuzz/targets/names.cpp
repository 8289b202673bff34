// Paths, URLs and topics. An input has a line for each text that is compared.
#include "base/names.hpp"

#include <re2/re2.h>

#include <filesystem>

#include "base/paths.hpp"
#include "fuzz/target.hpp"
#include "policy/rules/url.hpp"

namespace sealbus::fuzz {
namespace {

using Words = std::vector<std::string_view>;

Words lines_of(std::string_view input, std::size_t count) {
  auto lines = split(input, '\n');
  lines.resize(count);
  return lines;
}

/// Where the standard library says that a path leads.
std::vector<std::string> segments_of(std::string_view path) {
  std::vector<std::string> segments;
  for (const auto& segment : std::filesystem::path(path).lexically_normal().relative_path()) {
    if (!segment.empty()) segments.push_back(segment.string());
  }
  return segments;
}

Seeds path_seeds() { return {"/shared\n/shared/./notes//a.txt", "/\n/é/..a/", "/shared/\n/shared-old/x"}; }

bool check_paths(std::string_view input) {
  const auto lines = lines_of(input, 2);
  if (!path_fault(lines[0]).empty() || !path_fault(lines[1]).empty()) return false;
  const auto root = normalise_path(lines[0]);
  const auto path = normalise_path(lines[1]);
  expect(segments_of(path) == segments_of(lines[1]) && normalise_path(path) == path,
         "a normalised path is the same path, and stays as it is");

  const auto outer = segments_of(lines[0]);
  const auto inner = segments_of(lines[1]);
  const bool is_inside =
      outer.size() <= inner.size() && std::equal(outer.begin(), outer.end(), inner.begin());
  const auto below = path_below(root, path);
  expect(below.has_value() == is_inside, "a root holds exactly the paths that begin with its segments");
  expect(!below || segments_of((std::filesystem::path(root) / *below).string()) == inner,
         "the root and the rest make up the path");
  return true;
}

Seeds url_seeds() {
  return {"https://Docs.Example.com/a?b=c#d\n*.example.com", "http://192.0.2.7:8080?x\n192.0.2.7:8080",
          "https://[2001:db8::7]/\n[2001:db8::7]", "HTTP://xn--bcher-kva.example:80/%2e/@é\n*"};
}

bool check_urls(std::string_view input) {
  const auto lines = lines_of(input, 2);
  const auto domain = policy::Domain::parse(lines[1]);
  expect(!domain || policy::Domain::parse(domain->text()).value().text() == domain->text(),
         "a domain reads back as it is shown");
  const auto destination = policy::read_url(lines[0]);
  if (!destination.fault.empty()) return false;

  static const RE2 plain(
      R"((?i)http(s?)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]+))?(?:[/?#][^\x00- \\]*)?)", RE2::Latin1);
  std::string secure;
  std::string host;
  std::string port;
  expect(RE2::FullMatch(std::string(lines[0]), plain, &secure, &host, &port),
         "an accepted URL is a plain one");
  for (char& c : host) c = static_cast<char>(std::tolower(c));
  if (port.empty()) port = secure.empty() ? "80" : "443";
  expect(host == destination.host && port == std::to_string(destination.port),
         "a URL leads where its text says");
  expect(!domain || !domain->admits(destination) || host == domain->host ||
             (domain->wildcard && host.ends_with(domain->host) &&
              (domain->host.empty() || domain->host[0] == '.')),
         "a domain admits only itself or its subdomains");
  return true;
}

bool matches(std::string_view pattern, std::string_view topic) {
  const auto wanted = split(pattern, '.');
  const auto words = split(topic, '.');
  for (std::size_t index = 0; index < std::min(wanted.size(), words.size()); ++index) {
    if (wanted[index] == ">") return true;
    if (wanted[index] != "*" && wanted[index] != words[index]) return false;
  }
  return wanted.size() == words.size();
}

Seeds topic_seeds() { return {"docs.>\ndocs.*.pdf\ndocs.new.pdf", "*.é\na.*\na.é", ">\na.>\nb"}; }

bool check_topics(std::string_view input) {
  const auto lines = lines_of(input, 3);
  const auto wide = lines[0];
  const auto narrow = lines[1];
  const auto topic = lines[2];
  expect(is_topic(wide) == (is_pattern(wide) && wide.find_first_of("*>") == wide.npos),
         "a topic is a pattern without wildcards");
  expect(!is_name(wide) || is_topic(wide), "a name can be part of a topic");
  if (!is_pattern(wide) || !is_pattern(narrow) || !is_topic(topic)) return false;

  expect(covers(wide, topic) == matches(wide, topic), "a pattern matches word by word");
  expect(overlap(wide, narrow) == overlap(narrow, wide), "overlapping is mutual");
  if (!matches(narrow, topic)) return true;
  expect(!covers(wide, narrow) || matches(wide, topic), "a covered subscription hears nothing more");
  expect(overlap(wide, narrow) || !matches(wide, topic), "patterns that share a topic overlap");
  return true;
}

const Enlist paths("paths", {check_paths, path_seeds});
const Enlist urls("urls", {check_urls, url_seeds});
const Enlist topics("topics", {check_topics, topic_seeds});

}  // namespace
}  // namespace sealbus::fuzz
