#include "server/portal/page_files.h"

// The build writes this: kPageFiles, a list of names and contents.
#include "page_files.inc"

namespace steward::portal {
namespace {

const char* type_of_file(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".json")) return "application/json";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/plain; charset=utf-8";
}

std::map<std::string, http::Page, std::less<>> pages_by_path() {
  std::map<std::string, http::Page, std::less<>> pages;
  for (const auto& [name, content] : kPageFiles) {
    const std::string directory = name == "openapi.json" ? "/api/v1/" : "/";
    pages[directory + std::string(name)] = {200, type_of_file(name),
                                            std::make_shared<std::string>(content)};
  }
  pages["/"] = pages["/index.html"];
  return pages;
}

}  // namespace

std::optional<http::Page> page_file(std::string_view path) {
  static const auto kPages = pages_by_path();
  const auto found = kPages.find(path);
  return found == kPages.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace steward::portal
