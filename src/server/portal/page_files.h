#pragma once

#include <optional>

#include "core/http/page.h"

namespace steward::portal {

/// What is in page/, and Chart.js. They are built into the program.
std::optional<http::Page> page_file(std::string_view path);

}  // namespace steward::portal
