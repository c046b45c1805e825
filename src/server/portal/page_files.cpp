#include "server/portal/page_files.h"

// The build writes this: kPageFiles, a list of names and contents.
#include "page_files.inc"

namespace steward::portal {

std::optional<http::Page> page_file(std::string_view path) {
  const std::string_view name =
      path == "/" ? "index.html" : path.substr(std::min<size_t>(path.size(), 1));
  for (const auto& [known, content] : kPageFiles) {
    if (known != name) continue;
    const char* type = "text/javascript; charset=utf-8";
    if (name.ends_with(".html")) type = "text/html; charset=utf-8";
    if (name.ends_with(".css")) type = "text/css; charset=utf-8";
    if (name.ends_with(".svg")) type = "image/svg+xml";
    return http::Page{200, type, std::make_shared<std::string>(content)};
  }
  return std::nullopt;
}

}  // namespace steward::portal
