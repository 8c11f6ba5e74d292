#include "protocols/console/console.h"

#include "protocols/console/files.h"
#include "protocols/console/inventory.h"
#include "protocols/console/open_api.h"
#include "protocols/rest.h"

namespace inferry::protocols {
namespace {

// Only the page's own files run, it talks only to this server, and no string can become markup.
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'";

const char* media_type(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (file.ends_with(".css")) return "text/css; charset=utf-8";
  return file.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

std::optional<HttpResponse> page_file(std::string_view name) {
  const std::optional<std::string_view> text = find_embedded(console::page_files(), name);
  if (!text) return std::nullopt;
  return HttpResponse{.body = std::string(*text),
                      .content_type = media_type(name),
                      .headers = {{"Content-Security-Policy", kContentSecurityPolicy},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Referrer-Policy", "no-referrer"},
                                  {"Cache-Control", "no-cache"}}};
}

// Locations are relative, as the page's own links are, so that a proxy may serve it all under a prefix.
HttpResponse redirect(const char* location) {
  return {.status = 302, .content_type = "", .headers = {{"Location", location}}};
}

HttpResponse uncached(std::string json) {
  return {.body = std::move(json), .headers = {{"Cache-Control", "no-store"}}};
}

std::string_view path_of(const HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

}  // namespace

std::optional<HttpResponse> Console::page(const HttpRequest& request) {
  if (!is_read(request)) return std::nullopt;
  constexpr std::string_view kFolder = "/ui/";
  const std::string_view path = path_of(request);
  if (path == "/" && request.header("Accept").value_or("").starts_with("text/html")) return redirect("ui");
  if (path == "/ui") return page_file("index.html");
  if (path == kFolder || path == "/ui/index.html") return redirect("../ui");
  return path.starts_with(kFolder) ? page_file(path.substr(kFolder.size())) : std::nullopt;
}

std::optional<HttpResponse> Console::description(const Front& front, const HttpRequest& request) const {
  if (!is_read(request)) return std::nullopt;
  const std::string_view path = path_of(request);
  if (path == "/ui/models.json") return uncached(console::inventory(front, archives.get()));
  if (path == "/openapi.json") return uncached(console::open_api(front.options, archives != nullptr));
  return std::nullopt;
}

}  // namespace inferry::protocols
