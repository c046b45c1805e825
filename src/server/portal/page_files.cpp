#include "server/portal/page_files.h"

// The build writes this: kPageFiles, a list of names and contents.
#include "page_files.inc"

namespace steward::portal {

std::optional<http::Page> page_file(std::string_view path) {
  std::string_view name = path.substr(std::min<size_t>(path.size(), 1));
  if (path == "/") name = "index.html";
  if (path == "/api/v1/openapi.json") name = "openapi.json";
  for (const auto& [known, content] : kPageFiles) {
    if (known != name) continue;
    const char* type = "text/javascript; charset=utf-8";
    if (name.ends_with(".html")) type = "text/html; charset=utf-8";
    if (name.ends_with(".css")) type = "text/css; charset=utf-8";
    if (name.ends_with(".json")) type = "application/json";
    if (name.ends_with(".txt")) type = "text/plain; charset=utf-8";
    if (name.ends_with(".svg")) type = "image/svg+xml";
    return http::Page{200, type, std::make_shared<std::string>(content)};
  }
  return std::nullopt;
}

}  // namespace steward::portal
