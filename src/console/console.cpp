#include "console/console.hpp"

#include "base/codes.hpp"
#include "console/assets.hpp"
#include "console/failure.hpp"

namespace sealbus::console {
namespace {

using nlohmann::json;

constexpr std::string_view api_prefix = "/api/";
constexpr int deepest_arguments = 4;

const http::Headers safety_headers = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

http::Response json_response(unsigned status, const json& body) {
  return {status, body.dump(-1, ' ', false, json::error_handler_t::replace), "application/json"};
}

http::Response failure(unsigned status, Denial denial) {
  return json_response(status, describe(Error(std::move(denial))));
}

unsigned status_of(const Error& error) {
  if (error.kind() == ErrorKind::usage) return 400;
  if (error.kind() == ErrorKind::denied) return 403;
  return code::not_found == error.code() ? 404 : 503;
}

http::Response asset_at(std::string_view path) {
  const auto found = assets().find(path == "/" ? "/index.html" : path);
  if (found == assets().end()) return {404, "There is no such page.\n"};
  const auto& [name, content] = *found;
  static const std::map<std::string_view, std::string> types = {
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  return {200, std::string(content), types.at(name.substr(name.rfind('.'))) + "; charset=utf-8"};
}

json arguments_of(const http::Request& request) {
  bool is_shallow = true;
  // Copying and writing a value recurse, so a deep one must never be built.
  auto arguments = json::parse(
      request.body,
      [&](int depth, json::parse_event_t, json&) {
        return is_shallow = is_shallow && depth <= deepest_arguments;
      },
      false);
  if (is_shallow && arguments.is_object()) return arguments;
  throw Error(code::invalid_input("The request's body is not a flat JSON object.",
                                  "Send {} if it has no arguments."));
}

}  // namespace

Console::Console(const Options& options)
    : door_(options.origins, options.announce),
      api_(options.credentials, options.formats),
      server_(options.listen, [this](const http::Request& request) { return answer(request); }) {
  door_.open(server_);
  door_.offer_link();
}

http::Response Console::answer(const http::Request& request) {
  http::Response response;
  try {
    response = route(request);
  } catch (const Error& error) {
    response = json_response(status_of(error), describe(error));
  } catch (const json::exception&) {
    response =
        failure(400, code::invalid_input("An argument is missing or of the wrong type.", "Reload the page."));
  }
  response.headers = safety_headers;
  return response;
}

http::Response Console::route(const http::Request& request) {
  if (!door_.knows_host(request)) return {421, "The console does not go by that name. See --origin.\n"};
  const bool is_call = request.path.starts_with(api_prefix);
  if (request.method != (is_call ? "POST" : "GET")) return {405, "That method does not apply here.\n"};
  if (!is_call) return asset_at(request.path);
  if (!door_.knows_origin(request)) return {403, "Only the console's own page may ask that.\n"};
  return call(std::string_view(request.path).substr(api_prefix.size()), request);
}

http::Response Console::call(std::string_view verb, const http::Request& request) {
  if (verb == "link") {
    door_.offer_link();
    return json_response(200, json::object());
  }
  if (verb == "enter") {
    const auto token = door_.redeem(arguments_of(request).value("ticket", ""));
    if (token) return json_response(200, {{"token", *token}});
  } else if (door_.has_token(request)) {
    return json_response(200, api_.call(verb, arguments_of(request), request.stop));
  }
  return {401, "Open a new link from `sealbus console`.\n"};
}

}  // namespace sealbus::console
