#pragma once

#include <optional>

#include "core/http/page.h"

namespace steward::portal {

/// The bundle of src/browser, and the OpenAPI file. They are built into the program.
std::optional<http::Page> page_file(std::string_view path);

}  // namespace steward::portal
